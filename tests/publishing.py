"""Contents to publish, made without a fit."""

import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import numpy as np

from riskset.config.load import load_config
from riskset.config.quoting import identifier
from riskset.engine.budget import Budget
from riskset.engine.database import Database
from riskset.store.catalogue import catalogue
from riskset.store.contents import Contents
from riskset.store.draft import Draft
from riskset.store.ownership import store_of
from riskset.store.publish import check_destination, publish
from riskset.store.runs import RunRecord

SPELLS = "SELECT range AS id, 1 AS first_t, 2 AS last_t, 'text ' || range AS note FROM range({})"
SANDWICH = np.array([[4.0, 1.0, np.nan], [1.0, 9.0, 2.0], [np.nan, 2.0, 16.0]])


def study(output, **keys):
    followup = {"source": str(Path(output).parent / "cohort.csv"), "id": "id", "exit": "day", "status": "status"}
    return load_config({"output": output, "followup": followup, "intervals": {"width": 1}, **keys})


def table(name, length, **columns):
    return {column: [None] * length for column in catalogue()[name].types} | columns


def contents(config, estimate=0.5, people=3):
    models = ["first", "first", "first", "it's second"]
    terms = ["t[1]", "âge", "=x", "y"]
    return Contents(
        first_model="first",
        tables={
            "cohort": table("cohort", 1, people=[people], person_periods=[2 * people], censored=[1]),
            "coefficients": table(
                "model_coefficients", 4, model=models, term=terms, estimate=np.array([-np.inf, estimate, np.nan, 1])
            ),
            "fit": table("model_fit", 2, model=models[2:], converged=[True, None], n_rows=[2**40, np.nan]),
            "findings": {},
        },
        relations={"excluded_rows": "SELECT 'late' AS reason, 2 AS exit, 1 AS entry, '007' AS id"},
        stored={"histories": SPELLS.format(people)},
        stored_views={"spells": f"FROM {identifier(store_of(config.output_schema))}.histories"},
        covariances={"first": (terms[:3], SANDWICH, 2 * SANDWICH), "it's second": (["y"], np.eye(1), np.eye(1))},
        views={
            "risk_set": "SELECT id, unnest(range(first_t, last_t + 1)) AS t, 0 AS censored, note "
            f"FROM {identifier(store_of(config.output_schema))}.spells"
        },
        comments={"note": "A note's comment."},
    )


@contextmanager
def database():
    with tempfile.TemporaryDirectory() as scratch, Database(Budget(10**9, 2), Path(scratch)) as db:
        yield db


def publish_to(config, made=None, fingerprints=None):
    counts = {"people": np.int64(3), "time_unit": "days"}
    record = RunRecord(datetime.now(UTC), config, fingerprints or {"followup": "abc"}, counts, {"fit": 0.5})
    with database() as db, Draft(db, config) as draft:
        check_destination(db, config)
        publish(draft, made or contents(config), record)


def query(file, sql):
    with duckdb.connect(file, read_only=True) as connection:
        return connection.execute(sql).fetchall()


def execute(file, sql):
    with duckdb.connect(file) as connection:
        connection.execute(sql)
