"""The paths that only a cohort larger than memory takes, forced on a small one."""

import pandas as pd
import pytest

import riskset

SCARCE_MEMORY = {
    "riskset.risksets.batching.SHARE_OF_MEMORY_PER_READ": 2e-4,
    "riskset.engine.parts.SHARE_OF_MEMORY_FOR_BATCHES": 0,
    "riskset.estimands.curve.BYTES_PER_SLOT": 50_000_000,
    "riskset.glm.quantiles.FEW_ENOUGH_TO_FETCH": 10,
    "riskset.glm.predictor.BLOCK_ROWS": 100,
}
TABLES = ["model_coefficients", "model_intervals", "weight_summary", "truncation", "balance", "survival"]


@pytest.mark.parametrize(("study", "parts"), [("demo", 1), ("protocol", 3)])
def test_several_reads_spilled_batches_and_windows_of_event_times_change_nothing(study, parts, tmp_path, monkeypatch):
    config = riskset.simulate(study, tmp_path, people=600)
    settings = ["resources.memory_limit=1GB", "weights.bootstrap=2"]
    roomy = riskset.run(config, output=tmp_path / "roomy.duckdb", overrides=settings)
    for name, value in SCARCE_MEMORY.items():
        monkeypatch.setattr(name, value)
    scarce = riskset.run(config, output=tmp_path / "scarce.duckdb", overrides=[*settings, f"resources.parts={parts}"])
    with roomy.connect(), scarce.connect():
        for table in TABLES:
            pd.testing.assert_frame_equal(roomy.pandas(table), scarce.pandas(table), rtol=1e-9, atol=1e-11)
