"""Monthly records of people who may start a treatment. The sicker start sooner, drop out more and die more."""

import numpy as np
from numpy.random import Generator

from riskset.simulation import draws
from riskset.simulation.draws import Study, Table

MONTHS = 18
DROPOUT = {"intercept": -3.6, "age": -0.01, "severity": 0.4}
START = {"intercept": -3.0, "age": 0.01, "severity": 0.5}
DEATH = {"intercept": -6.3, "age": 0.03, "severity": 0.6, "treated": -0.5}


def _draw(rng: Generator, ids: np.ndarray) -> dict[str, Table]:
    people = len(ids)
    severity = draws.wandering(rng, np.ones((MONTHS, people), dtype=bool), 0.2).round(2)
    history = {"age": rng.integers(40, 86, people), "severity": severity}

    def first_month(coefficients: dict[str, float]) -> np.ndarray:
        return draws.first_success(rng, np.zeros(MONTHS), draws.predictor(coefficients, history | {"intercept": 1}))

    history["treated"] = (np.arange(1, MONTHS + 1)[:, None] >= first_month(START)).astype(int)
    ended = draws.exits(first_month(DROPOUT), first_month(DEATH), MONTHS)
    return {"months": draws.period_rows(ended, MONTHS, {"person_id": ids, **history})}


PROTOCOL = Study(_draw, {"censoring": DROPOUT, "starting": START}, 5_000, "csv")
