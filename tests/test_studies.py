"""Each simulated study runs from its own config, and gives back the coefficients that made it."""

import json
import re
from pathlib import Path

import duckdb
import numpy as np
import pytest
import yaml
from scipy.stats import chi2

import riskset

MANUAL = (Path(__file__).parent.parent / "docs" / "studies.md").read_text(encoding="utf-8")
PEOPLE = {
    "demo": 20_000,
    "enrolment": 30_000,
    "trial": 20_000,
    "protocol": 20_000,
    "new_users": 20_000,
    "sequence": 5_000,
    "claims": 20_000,
    "registry": 20_000,
    "labs": 20_000,
    "panel": 10_000,
    "daily": 5_000,
}


@pytest.mark.parametrize("study", PEOPLE)
def test_the_true_coefficients_are_recovered(study, tmp_path):
    results = riskset.run(riskset.simulate(study, tmp_path, PEOPLE[study], format="parquet"))
    truth = json.loads((tmp_path / "truth.json").read_text())
    coefficients, covariances = results.pandas("model_coefficients"), results.pandas("model_covariance")
    for model, terms in (truth if "censoring" in truth else {"censoring": truth}).items():
        fitted = coefficients[coefficients["model"] == model].set_index("term")
        assert set(fitted.index) - {"t", "I(t**2)"} == set(terms) - {"t", "I(t**2)"}
        covariance = covariances[covariances["model"] == model].pivot(
            index="term", columns="other_term", values="covariance"
        )
        covariance = covariance.loc[list(terms), list(terms)].to_numpy()
        true = np.array(list(terms.values()))
        miss = fitted.loc[list(terms), "estimate"].to_numpy() - true
        assert chi2.sf(miss @ np.linalg.solve(covariance, miss), len(terms)) > 0.001, model
        assert max(abs(miss) / np.sqrt(np.diag(covariance))) < 4, model
        # The errors are small enough that coefficients a fifth too large would be noticed.
        assert chi2.sf(true / 5 @ np.linalg.solve(covariance, true / 5), len(terms)) < 1e-6, model


@pytest.mark.parametrize("study", ["enrolment", "trial", "protocol", "sequence"])
def test_the_printed_sql_builds_the_same_risk_sets_by_hand(study, tmp_path):
    config = riskset.simulate(study, tmp_path, people=200)
    with duckdb.connect() as database:
        database.execute(riskset.sql_of(config))
        found = database.sql("SELECT t, count(*), sum(censored) FROM risk_set GROUP BY t ORDER BY t").fetchall()
    audit = riskset.check(config)
    assert [row[:2] for row in found] == [(row["t"], row["at_risk"]) for row in audit.intervals]
    assert sum(row[2] for row in found) == audit.cohort["censored"]


@pytest.mark.parametrize("study", ["enrolment", "trial", "protocol", "new_users"])
def test_the_manual_shows_the_config_that_runs(study, tmp_path):
    shown = re.search(rf"riskset simulate {study} .*?```yaml\n(.*?)```", MANUAL, re.DOTALL)[1]
    assert yaml.safe_load(shown) == yaml.safe_load(riskset.simulate(study, tmp_path, people=1).read_text())
