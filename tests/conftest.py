"""Hypothesis draws the same examples on every run. RISKSET_THOROUGH=20 draws twenty times as many."""

import pytest
from hypothesis import HealthCheck, settings

WITH_COMMENTS = "diagnostics", "docs", "names", "publish", "queries", "redaction", "released", "runs", "studies"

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


@pytest.fixture(autouse=True)
def _without_column_comments(request, monkeypatch):
    """They take a quarter of a small run, so only the tests of what is stored and named write them."""
    from riskset.engine.database import Database

    def run(db, script, *parameters, **values):
        return original(db, script, *parameters, **values | ({"columns": {}} if script == "5_publish/comments" else {}))

    if request.path.stem.removeprefix("test_") not in WITH_COMMENTS:
        original = Database.run
        monkeypatch.setattr(Database, "run", run)
