"""New users of two drugs in a health plan. The sicker get the newer drug, have more strokes and leave the plan more."""

import numpy as np
from numpy.random import Generator

from riskset.simulation import draws
from riskset.simulation.draws import Study, Table
from riskset.simulation.enrolment import INTERVALS, WIDTH, claims_table, draw_claims, look_back

NEWER = {"intercept": -2.0, "age": 0.02, "diabetes": 0.6, "heart_failure": 0.8, "admissions_360": 0.5}
DISENROLMENT = {"intercept": -3.2, "age": -0.01, "drug[older]": 0.2, "heart_failure": 0.4, "admissions_90": 0.6}
STROKE = {"intercept": -7.4, "age": 0.03, "diabetes": 0.5, "heart_failure": 0.8, "admissions_90": 0.7, "newer": -0.4}
DEATH = {"intercept": -8.4, "age": 0.04, "heart_failure": 0.7}


def _draw(rng: Generator, ids: np.ndarray) -> dict[str, Table]:
    people = len(ids)
    index_date, age = np.datetime64("2020-01-01") + rng.integers(0, 2 * 365, people), rng.integers(40, 90, people)
    claims = draw_claims(rng, people)
    history = {"intercept": 1, "age": age} | look_back(claims, people)
    newer = rng.logistic(size=people) < draws.predictor(NEWER, history)[0]
    history |= {"newer": newer, "drug[older]": ~newer}
    disenrolment, stroke, death = (
        draws.first_success(rng, np.zeros(INTERVALS), draws.predictor(own, history))
        for own in (DISENROLMENT, STROKE, DEATH)
    )
    ended = draws.exits(disenrolment, np.minimum(stroke, death), INTERVALS)
    end_date = index_date + ended.days(rng, WIDTH * np.arange(INTERVALS + 1))
    reason = ended.censored + ended.died * (2 + (death < stroke))
    members = {"member_id": ids, "index_date": index_date, "drug": draws.text(newer, ["older", "newer"]), "age": age}
    members |= {"end_date": end_date, "reason": draws.text(reason, ["end of study", "disenrolled", "stroke", "died"])}
    return {"members": members, "claims": claims_table(claims, ids, index_date, end_date)}


NEW_USERS = Study(_draw, {"censoring": DISENROLMENT, "initial": NEWER}, 20_000, "csv")
