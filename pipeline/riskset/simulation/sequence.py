"""Monthly records of people who start and stop a treatment. It lowers a marker that drives dropout and death."""

import numpy as np
from numpy.random import Generator

from riskset.simulation import draws
from riskset.simulation.draws import Study, Table

MONTHS = 36
STARTING = {"intercept": -3.0, "sex": 0.2, "age": 0.2, "marker": 0.5}
CONTINUING = {"intercept": 3.5, "sex": 0.1, "age": 0.1, "marker": 0.3}
DROPOUT = {"intercept": -4.6, "sex": 0.1, "age": -0.2, "marker": 0.4, "treated": -0.3}
DEATH = {"intercept": -5.4, "sex": 0.2, "age": 0.4, "marker": 0.4, "treated": -0.4}
MARKER = {"marker": 0.9, "treated": -0.1}  # of the month before


def _draw(rng: Generator, ids: np.ndarray) -> dict[str, Table]:
    people = len(ids)
    fixed: Table = {"sex": rng.integers(0, 2, people), "age": rng.normal(size=people).round(2)}
    marker, treated = np.empty((MONTHS, people)), np.empty((MONTHS, people), np.int32)
    now: Table = fixed | {"intercept": 1, "marker": rng.normal(size=people).round(2), "treated": np.zeros(people)}
    for month in range(MONTHS):
        linear = np.where(now["treated"], draws.predictor(CONTINUING, now), draws.predictor(STARTING, now))
        now["treated"] = rng.logistic(size=people) < linear
        marker[month], treated[month] = now["marker"], now["treated"]
        now["marker"] = rng.normal(draws.predictor(MARKER, now), 0.4).round(2)
    history = fixed | {"marker": marker, "treated": treated}
    censoring, death = (
        draws.first_success(rng, np.zeros(MONTHS), draws.predictor(own, history | {"intercept": 1}))
        for own in (DROPOUT, DEATH)
    )
    naive = (treated.cumsum(axis=0) == treated).astype(np.int32)
    return {
        "months": draws.period_rows(
            draws.exits(censoring, death, MONTHS), MONTHS, {"id": ids, **history, "naive": naive}
        )
    }


SEQUENCE = Study(_draw, {"censoring": DROPOUT, "starting": STARTING, "continuing": CONTINUING}, 80_000, "parquet")
