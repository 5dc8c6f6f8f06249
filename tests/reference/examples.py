"""Small studies written out by hand, and what tests ask of their results."""

import os
from contextlib import ExitStack
from io import StringIO

import pandas as pd
import pytest
from hypothesis import Phase, settings

import riskset

THOROUGH = int(os.environ.get("RISKSET_THOROUGH", 1))
STATUSES = {"status": "status", "censored": ["lost"], "event": ["died"], "other": ["done"]}
FIVE_PEOPLE = "id exit status; a 1 lost; b 2 lost; c 2 done; d 2 done; e 2 done"

# Opening results takes ten times as long as reading a table. conftest.py closes these after each test.
OPEN_RESULTS = ExitStack()


def examples(count):
    """Hypothesis settings. Each example is a whole run, so shrinking is left to the thorough mode."""
    return settings(max_examples=count * THOROUGH, phases=list(Phase) if THOROUGH > 1 else [Phase.generate])


def table(text, dates=()):
    """A frame from "header; row; row", with spaces between cells and NA for a missing one."""
    frame = pd.read_csv(StringIO(text.replace(";", "\n")), sep=r"\s+")
    return frame.assign(**{column: pd.to_datetime(frame[column]).dt.date for column in dates})


def tally(text):
    """A cohort from rows that each stand for `n` people."""
    frame = table(text)
    people = frame.loc[frame.index.repeat(frame.n)].drop(columns="n").reset_index(drop=True)
    return people.assign(id=[f"p{k}" for k in people.index])


def study(cohort, followup=(), **sections):
    """A config whose layout follows from the cohort's columns, on intervals of width 1."""
    cohort = table(cohort) if isinstance(cohort, str) else cohort
    layout = {key: key for key in ("entry", "exit", "origin") if key in cohort}
    if "period" in cohort:
        layout, grid = {"interval": "period"}, {}
    else:
        grid = {"intervals": {"width": 1}}
    return {"followup": {"source": cohort, "id": "id", **STATUSES, **layout, **dict(followup)}, **grid, **sections}


def dated(source, **keys):
    """A section of measurements or records."""
    return {"source": table(source) if isinstance(source, str) else source, "id": "id", "time": "day", **keys}


def run(cohort, followup=(), **sections):
    return results_of(study(cohort, followup, **sections))


def results_of(config, **options):
    """A run's results, which stay open until the test ends if nothing else could be waiting for their file."""
    results = riskset.run(config, **options)
    if not (options.get("output") or config.get("output")):
        OPEN_RESULTS.enter_context(results.connect())
    return results


def paths(results):
    """Each person's intervals at risk, with a star on the one in which they are censored: {"a": "1 2*"}."""
    rows = results.pandas("risk_set").sort_values(["id", "t"])
    return {
        who: " ".join(f"{t}{'*' * censored}" for t, censored in zip(own.t, own.censored, strict=True))
        for who, own in rows.groupby("id")
    }


def column(results, name, of, **where):
    """One column of a table, in order of id and interval, with None for NULL."""
    rows = [row for row in results.rows(of) if all(row[key] == value for key, value in where.items())]
    return [row[name] for row in sorted(rows, key=lambda row: (row.get("id", 0), row.get("t", 0)))]


def estimates(results, name="estimate"):
    return {row["term"]: row[name] for row in results.rows("coefficients")}


def codes(results):
    return {row["code"] for row in results.rows("findings")}


def refused(error, config, *mentions):
    with pytest.raises(error) as raised:
        riskset.run(config)
    for word in mentions:
        assert word in str(raised.value)
    return str(raised.value)
