"""People starting HIV treatment. The sicker drop out more and die more, so the unweighted risk of death is too low."""

import numpy as np
from numpy.random import Generator

from riskset.simulation import draws
from riskset.simulation.draws import Study, Table

QUARTERS = 12
SHARES = {
    "sex": {"female": 0.56, "male": 0.44},
    "site": {"city": 0.5, "rural": 0.2, "town": 0.3},
    "regimen": {"dolutegravir": 0.55, "efavirenz": 0.45},
}
INTERCEPTS = -0.5 + 0.5 * np.exp(-np.arange(QUARTERS) / 3)
DROPOUT = {
    "age": -0.02,
    "sex[male]": 0.25,
    "site[rural]": 0.45,
    "site[town]": 0.15,
    "regimen[efavirenz]": 0.3,
    "cd4_root": -0.15,
    "cd4_change": -0.1,
    "log_viral_load": 0.2,
}
DEATH = {"age": 0.025, "regimen[efavirenz]": 0.3, "cd4_root": -0.2, "log_viral_load": 0.2}


def _quarter_ends(start: np.ndarray) -> np.ndarray:
    """Days from each start to its boundaries on the calendar. A day that a month lacks becomes its last."""
    month = start.astype("datetime64[M]")
    later = month + 3 * np.arange(QUARTERS + 1)[:, None]
    boundary = np.minimum(later + (start - month), (later + 1).astype("datetime64[D]") - 1)
    return (boundary - start).astype(int)


def _draw(rng: Generator, ids: np.ndarray) -> dict[str, Table]:
    people = len(ids)
    enrolled = np.datetime64("2018-01-01") + rng.integers(0, 3 * 365, people)
    age = (18 + rng.gamma(4, 5, people)).astype(int)
    columns, indicators = draws.categories(rng, people, SHARES)

    breaks = _quarter_ends(enrolled)
    day = draws.visit_days(rng, breaks, people)
    measured = (rng.random(day.shape) < 0.6) | (day == 0)
    health, recovery = draws.wandering(rng, measured, 0.3), 1 - 0.6 ** (measured.cumsum(axis=0) - 1)
    cd4 = ((16 + 4.5 * health + 3 * recovery).clip(2) ** 2).round().astype(int)
    virus = 4.3 - 0.4 * health - 2 * recovery + 0.6 * draws.wandering(rng, measured, 0.5)
    viral_load = (10 ** virus.clip(np.log10(20), 7)).round().astype(int)

    root = np.sqrt(cd4)
    history = indicators | {
        "age": age,
        "cd4_root": root,
        "cd4_change": np.diff(root, axis=0, prepend=root[:1]),
        "log_viral_load": np.log10(viral_load),
    }
    dropout = draws.first_success(rng, INTERCEPTS, draws.predictor(DROPOUT, history))
    death = draws.first_success(rng, np.full(QUARTERS, -2.4), draws.predictor(DEATH, history))
    ended = draws.exits(dropout, death, QUARTERS)
    last_day = ended.days(rng, breaks)
    followup = {"enrolled_on": enrolled, "left_on": enrolled + last_day}
    labs = {"patient_id": ids, "drawn_on": enrolled + day, "cd4": cd4, "viral_load": viral_load}
    return {
        "people": {"patient_id": ids, **followup, "outcome": ended.status("lost", "died", "completed"), "age": age}
        | columns,
        "labs": draws.rows_where(measured & (day < last_day), labs),
    }


DEMO = Study(_draw, draws.interval_terms(INTERCEPTS) | DROPOUT, 3_000, "csv")
