"""The paths that only a cohort larger than memory takes, forced on a small one."""

import pandas as pd
import pytest

import riskset
from reference.effects import config_of, months
from reference.examples import refused, results_of, study, tally
from riskset.errors import ConfigError

SCARCE_MEMORY = {
    "riskset.risksets.batching.SHARE_OF_MEMORY_PER_READ": 2e-4,
    "riskset.engine.parts.SHARE_OF_MEMORY_FOR_BATCHES": 0,
    "riskset.risksets.cohort.SHARE_OF_MEMORY_FOR_BATCHES": 0,
    "riskset.glm.batch.ROWS_IN_A_PIECE": 500,
    "riskset.estimands.curve.BYTES_PER_SLOT": 50_000_000,
    "riskset.glm.quantiles.FEW_ENOUGH_TO_FETCH": 10,
    "riskset.glm.predictor.BLOCK_ROWS": 100,
}
TABLES = ["model_coefficients", "model_intervals", "weight_summary", "truncation", "balance", "survival"]
TABLES += ["standardized_contrasts", "survival_contrasts", "arm_weights", "adherence", "table_one"]


@pytest.mark.parametrize(("name", "parts"), [("demo", 1), ("protocol", 3), ("sequence", 2)])
def test_several_reads_spilled_batches_and_windows_of_event_times_change_nothing(name, parts, tmp_path, monkeypatch):
    config = riskset.simulate(name, tmp_path, people=600)
    settings = ["resources.memory_limit=1GB", "weights.bootstrap=2"]
    roomy = riskset.run(config, output=tmp_path / "roomy.duckdb", overrides=settings)
    for constant, value in SCARCE_MEMORY.items():
        monkeypatch.setattr(constant, value)
    scarce = riskset.run(config, output=tmp_path / "scarce.duckdb", overrides=[*settings, f"resources.parts={parts}"])
    with roomy.connect(), scarce.connect():
        for table in set(TABLES) & set(roomy.tables):
            pd.testing.assert_frame_equal(roomy.pandas(table), scarce.pandas(table), rtol=1e-9, atol=1e-11)


def test_clusters_give_the_same_whether_they_are_kept_whole_or_spread_over_batches(monkeypatch):
    config = config_of(months(1), "strategies", "event_first") | {"resources": {"batch_rows": 200, "parts": 2}}
    spread = results_of(config)
    monkeypatch.setattr("riskset.risksets.risk_sets.FEW_CLUSTERS", 0)
    whole = results_of(config)
    for table in [*TABLES, "cohort", "model_fit", "survival_by_group"]:
        pd.testing.assert_frame_equal(spread.pandas(table), whole.pandas(table), rtol=1e-9, atol=1e-11)
    assert set(spread.survival.clusters_at_risk) == {5}


def test_people_who_are_alike_give_the_same_whether_they_are_counted_or_not():
    people = tally("""n arm old exit status; 9 0 0 1.5 lost; 7 0 1 0.5 died; 12 0 0 2.5 died; 20 0 1 3 done;
        5 1 1 0.25 lost; 6 1 0 1.25 died; 8 1 1 2.5 done; 15 1 0 3 done; 4 1 1 2.75 died; 3 0 1 1.5 lost;
        11 0 0 3 done; 2 1 0 0.75 died""")
    comparison = {"treatment": {"column": "arm", "formula": "old"}, "outcome": {"formula": "arm + old"}}
    config = study(people, model={"formula": "old", "baseline": "1"}, **comparison)
    counted = results_of(config)
    apart = results_of(config | {"history": {"own": "id"}})
    for table in [*TABLES, "survival_by_group", "standardized", "propensity", "sensitivity", "model_fit"]:
        pd.testing.assert_frame_equal(counted.pandas(table), apart.pandas(table), rtol=1e-9, atol=1e-11)


def test_models_too_large_for_the_limit_are_refused_with_what_they_need():
    people = pd.DataFrame({"id": range(6000), "exit": 1, "status": "lost", "clinic": [*range(3000)] * 2})
    config = study(people, model={"formula": "C(clinic)"}, resources={"memory_limit": "500MB"})
    refused(ConfigError, config, "needs a memory_limit of about 1.4GB", "3,001 parameters")
