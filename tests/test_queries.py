"""The queries in docs/queries.md, run on the demo by a plain DuckDB client and held against its input files."""

import re
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import riskset

ROOT = Path(__file__).parents[1]
SECTIONS = re.split(r"^## ", (ROOT / "docs/queries.md").read_text(), flags=re.MULTILINE)[1:]
QUERIES = {text.splitlines()[0]: re.findall(r"```sql\n(.*?)```", text, flags=re.DOTALL) for text in SECTIONS}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The estimates of an earlier night's run, and the results that replaced it."""
    output = tmp_path_factory.mktemp("queries") / "censoring.duckdb"
    earlier = riskset.run(ROOT / "config.yaml", output=output, overrides=["as_of=2022-06-30"]).coefficients
    return earlier, riskset.run(ROOT / "config.yaml", output=output)


@pytest.fixture(scope="module")
def answers(runs):
    with duckdb.connect(runs[1].path, read_only=True) as client:
        return {heading: [client.sql(sql).df() for sql in queries] for heading, queries in QUERIES.items()}


@pytest.fixture(scope="module")
def people():
    return pd.read_csv(ROOT / "data/people.csv", parse_dates=["enrolled_on", "left_on"], index_col="patient_id")


def start_of(t, enrolled):
    return enrolled + pd.DateOffset(months=3 * (t - 1))


def test_one_persons_path(answers, people):
    (path,) = answers["One person's path"]
    person = people.loc[2]
    labs = pd.read_csv(ROOT / "data/labs.csv", parse_dates=["drawn_on"]).query("patient_id == 2").dropna(subset="cd4")
    starts = [start for t in range(1, 13) if (start := start_of(t, person.enrolled_on)) < person.left_on]

    assert person.outcome == "lost"
    assert path.cd4.tolist() == [labs[labs.drawn_on <= start].cd4.iloc[-1] for start in starts]
    assert path.censored.tolist() == [0] * (len(starts) - 1) + [1]
    np.testing.assert_allclose(path.path_uncensored, np.cumprod(1 - path.hazard))
    np.testing.assert_allclose(path.weight, (1 - path.censored) / path.path_uncensored)


def test_who_is_at_risk(answers, people):
    members, counts = answers["Who is at risk in an interval"]
    at_risk = people[people.left_on > start_of(4, people.enrolled_on)]
    lost = (at_risk.outcome == "lost") & (at_risk.left_on <= start_of(5, at_risk.enrolled_on))

    assert members.id.tolist() == at_risk.index.tolist()
    assert members.censored.tolist() == lost.astype(int).tolist()
    assert counts.at_risk[3] == len(at_risk)
    staying = counts.at_risk - counts.censored - counts.events - counts.other_exits
    assert counts.at_risk.tolist() == (staying.shift(fill_value=0) + counts.entries).tolist()


def test_largest_weights(answers, runs, people):
    (largest,) = answers["Who carries the largest weights"]
    peaks = runs[1].weights.sort_values("stabilized", ascending=False).drop_duplicates("id").head(10)

    assert largest[["id", "t"]].values.tolist() == peaks[["id", "t"]].values.tolist()
    assert largest.age.tolist() == people.age[peaks.id].tolist()


def test_drift(answers, runs):
    drift = answers["How coefficients drift from run to run"][0].query("model == 'censoring'")
    before, after = runs[0].set_index("term"), runs[1].coefficients.set_index("term")
    expected = ((after.estimate - before.estimate) / after.std_error).dropna().sort_values(key=abs, ascending=False)

    assert expected.abs().max() > 0.1
    assert drift.term.tolist() == expected.index.tolist()
    np.testing.assert_allclose(drift.change_in_errors, expected)


def test_column_comments(answers, runs):
    (columns,) = answers["What a column means"]

    assert columns.column_name.tolist() == runs[1].weights.columns.tolist()
    assert columns.comment.notna().all()
