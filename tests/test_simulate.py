import json
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from scipy.stats import chisquare

import riskset
from riskset.simulation import STUDIES, draws, files

ROOT = Path(__file__).parent.parent


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_listed_study_is_defined():
    assert list(STUDIES) == list(files.DEFINITIONS)


def test_listing_the_studies_loads_no_numpy():
    code = "import sys; from riskset.simulation import STUDIES; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("study", STUDIES)
def test_the_seed_decides_the_files(study, tmp_path):
    first, again, other = (
        contents(riskset.simulate(study, tmp_path / name, people=50, seed=seed).parent)
        for name, seed in [("first", 1), ("again", 1), ("other", 2)]
    )
    assert first == again
    assert {path.parts[0] for path in first if first[path] != other[path]} == {"data"}


@pytest.mark.parametrize("study", ["demo", "enrolment", "panel"])
def test_csv_and_parquet_hold_the_same_rows(study, tmp_path):
    for format in ("csv", "parquet"):
        riskset.simulate(study, tmp_path / format, people=200, format=format)
    tables = [path.stem for path in (tmp_path / "csv" / "data").iterdir()]
    assert tables
    for table in tables:
        text = duckdb.read_csv(str(tmp_path / "csv" / "data" / f"{table}.csv"))
        assert (
            text.fetchall() == duckdb.read_parquet(str(tmp_path / "parquet" / "data" / f"{table}.parquet")).fetchall()
        )


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_chunks_hold_different_people(format, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_PEOPLE", 40)
    riskset.simulate("registry", tmp_path, people=101, format=format)
    people = duckdb.sql(f"FROM '{tmp_path}/data/people.{format}'").df()
    assert people["id"].tolist() == list(range(1, 102))
    assert not people.duplicated(["x1", "x2"]).any()


def test_first_success_follows_the_hazards():
    intercepts, predictor = np.array([-1.0, -2.0, 0.5]), np.array([0.3, 1.0, -0.7])
    first = draws.first_success(np.random.default_rng(0), intercepts, np.tile(predictor[:, None], 100_000))
    a, b, c = expit(intercepts + predictor)
    shares = np.array([a, (1 - a) * b, (1 - a) * (1 - b) * c, (1 - a) * (1 - b) * (1 - c)])
    assert chisquare(np.bincount(first)[1:], 100_000 * shares).pvalue > 0.001


def test_statsmodels_finds_the_stated_truth_in_the_demo(tmp_path):
    riskset.simulate("demo", tmp_path, people=20_000)
    rows = duckdb.sql(f"""
        WITH at_risk AS (
            SELECT *, enrolled_on + to_months(3 * t - 3) AS start, enrolled_on + to_months(3 * t) AS stop
            FROM '{tmp_path}/data/people.csv', generate_series(1, 12) AS quarters(t)
            WHERE start < left_on
        )
        SELECT t, age, sex, site, regimen, (outcome = 'lost' AND left_on <= stop)::INTEGER AS lost,
            sqrt(cd4) AS cd4_root, log10(viral_load) AS log_viral_load,
            coalesce(sqrt(cd4) - lag(sqrt(cd4)) OVER (PARTITION BY at_risk.patient_id ORDER BY t), 0) AS cd4_change
        FROM at_risk ASOF JOIN '{tmp_path}/data/labs.csv' AS labs
            ON labs.patient_id = at_risk.patient_id AND drawn_on <= start
    """).df()
    formula = "lost ~ 0 + C(t) + age + sex + site + regimen + cd4_root + cd4_change + log_viral_load"
    fit = smf.logit(formula, rows).fit(disp=False)
    truth = json.loads((tmp_path / "truth.json").read_text())
    expected = [truth.pop(name.replace("C(t)", "t").replace("[T.", "[")) for name in fit.params.index]
    assert not truth
    assert fit.wald_test((np.eye(len(expected)), expected), scalar=True).pvalue > 0.001


def test_the_top_level_config_is_the_demo(tmp_path):
    assert riskset.simulate("demo", tmp_path, people=1).read_text() == (ROOT / "config.yaml").read_text()


@pytest.mark.parametrize("taken", ["config.yaml", "truth.json", "data/labs.csv"])
def test_no_file_is_replaced(taken, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / taken).write_text("mine")
    with pytest.raises(riskset.ConfigError, match=Path(taken).name):
        riskset.simulate("demo", tmp_path)
    assert contents(tmp_path) == {Path(taken): b"mine"}


def test_an_interruption_leaves_no_files(tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(files.json, "dumps", interrupt)
    with pytest.raises(KeyboardInterrupt):
        riskset.simulate("demo", tmp_path, people=10)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"study": "enrollment"}, "Did you mean 'enrolment'"),
        ({"people": 0}, "people must be"),
        ({"people": 10**15}, "people must be"),
        ({"people": 2.5}, "people must be"),
        ({"seed": -1}, "seed must be"),
        ({"format": "xlsx"}, "csv or parquet"),
    ],
)
def test_wrong_arguments_are_refused(arguments, message, tmp_path):
    with pytest.raises(riskset.ConfigError, match=message):
        riskset.simulate(**{"study": "demo", "folder": tmp_path, **arguments})
    assert not list(tmp_path.iterdir())


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(riskset.RisksetError, match="Cannot write"):
        riskset.simulate("demo", tmp_path / "notes")
