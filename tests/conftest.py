"""Hypothesis draws the same examples on every run. RISKSET_THOROUGH=20 draws twenty times as many."""

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("reference")

settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def _closing_results():
    from reference.examples import OPEN_RESULTS

    with OPEN_RESULTS:
        yield
