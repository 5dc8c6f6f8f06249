"""A trial with a visit every four weeks. The score at a visit drives dropout before the next."""

import numpy as np
from numpy.random import Generator

from riskset.simulation import draws
from riskset.simulation.draws import Study, Table

INTERVALS = 6
INTERCEPTS = np.linspace(-2.4, -2.9, INTERVALS)
DROPOUT = {"arm[placebo]": 0.3, "age": -0.01, "score": 1.0}


def _draw(rng: Generator, ids: np.ndarray) -> dict[str, Table]:
    people, visit = len(ids), np.arange(INTERVALS + 1)[:, None]
    randomised = np.datetime64("2022-01-01") + rng.integers(0, 365, people)
    age = rng.integers(18, 76, people)
    columns, indicators = draws.categories(rng, people, {"arm": {"active": 0.5, "placebo": 0.5}})
    drift = draws.wandering(rng, np.ones((INTERVALS + 1, people), dtype=bool), 0.5)
    score = (drift - 0.1 * visit * indicators["arm[active]"]).round(2)

    # Only someone who comes back has skipped a visit, so nobody drops out straight after one.
    skipped = (rng.random(score.shape) < 0.03) & (visit > 0) & (visit < INTERVALS)
    predictor = np.where(skipped, -np.inf, draws.predictor(DROPOUT, indicators | {"age": age, "score": score}))
    attended = (visit < draws.first_success(rng, INTERCEPTS, predictor[:-1])) & ~skipped
    day = 28 * visit + rng.integers(-5, 6, score.shape) * (visit > 0)
    visits = {"subject": ids, "randomised_on": randomised, "visit_on": randomised + day, "age": age, "score": score}
    return {"visits": draws.rows_where(attended, visits | columns)}


TRIAL = Study(_draw, draws.interval_terms(INTERCEPTS) | DROPOUT, 2_000, "csv")
