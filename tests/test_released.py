"""Results that riskset 0.1.0 stored still open, report and predict, and a new run can replace them."""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import riskset
from publishing import execute, query

RELEASED = Path(__file__).parent / "released"
CONFIGS = {"main": "causes.yaml", "limits": "limits.yaml"}
MODELS = [("main", "lost"), ("main", "moved"), ("limits", "censoring")]


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(RELEASED / "0.1.0.tar.xz") as archive:
        for member in archive:
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    for config in CONFIGS.values():
        shutil.copy(RELEASED / config, tmp_path)
    return tmp_path / "results.duckdb"


@pytest.mark.parametrize(("schema", "people"), [("main", 400), ("limits", 365)])
def test_they_open_and_export(stored, schema, people):
    results = riskset.open(stored, schema)
    names = query(stored, f"SELECT table_name FROM information_schema.tables WHERE table_schema = '{schema}'")
    assert sorted(results.tables) == sorted(name for (name,) in names)
    assert f"{people} people" in repr(results)
    assert "age" in results._repr_html_()
    terms, sandwich, _ = results.covariance_matrices()
    errors = results.coefficients.set_index("term").std_error[terms]
    assert sandwich.diagonal() ** 0.5 == pytest.approx(errors.to_numpy())
    results.export("weights", stored.with_name("weights.csv"))
    assert pd.read_csv(stored.with_name("weights.csv")).weight.sum() == pytest.approx(results.weights.weight.sum())


@pytest.mark.parametrize(("schema", "term"), [("main", "body mass"), ("limits", "region[west]")])
def test_they_report(stored, schema, term):
    riskset.open(stored, schema).report(stored.with_name("report.html"))
    page = stored.with_name("report.html").read_text(encoding="utf-8")
    assert term in page
    assert "<svg" in page


@pytest.mark.parametrize(("schema", "name"), MODELS)
def test_they_predict_what_they_did(stored, schema, name):
    config = stored.with_name(CONFIGS[schema])
    for label, paths in {"paths": stored.with_name("paths.csv"), "cohort": config}.items():
        riskset.predict(stored, paths, output=stored.with_name("now.csv"), name=name, schema=schema)
        now, then = (
            pd.read_csv(stored.with_name(file)).sort_values(["id", "t"], ignore_index=True)
            for file in ("now.csv", f"{name}-{label}.csv")
        )
        pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-9, atol=1e-12)
    then = json.loads(stored.with_name("likelihoods.json").read_text())[name]
    assert riskset.log_likelihood(stored, config, name=name, schema=schema) == pytest.approx(then, rel=1e-9)


@pytest.mark.parametrize("schema", CONFIGS)
def test_a_new_run_replaces_them(stored, schema):
    execute(stored, "CREATE TABLE mine AS SELECT 42")
    before = riskset.open(stored, schema).coefficients
    results = riskset.run(stored.with_name(CONFIGS[schema]))
    assert [run["run"] for run in results.rows("runs")] == [1, 2]
    assert results.coefficients.estimate.tolist() == pytest.approx(before.estimate.tolist(), rel=1e-6)
    assert len(results.hazards) == results.rows("cohort")[0]["person_periods"]
    assert query(stored, "FROM mine") == [(42,)]
    [other] = CONFIGS.keys() - {schema}
    assert len(riskset.open(stored, other).rows("runs")) == 1
