"""Members of a health plan: yearly enrolment spans, and claims whose recent history drives disenrolment."""

import numpy as np
from numpy.random import Generator

from riskset.simulation import draws
from riskset.simulation.draws import Study, Table

WIDTH, INTERVALS = 30, 24
EARLIER = 12  # intervals of claims before the index date
YEAR_STARTS = np.arange("2019", "2025", dtype="datetime64[Y]").astype("datetime64[D]")[:, None]
CLAIMS_PER_INTERVAL = 0.6
KINDS = {"office": 0.42, "pharmacy": 0.48, "emergency": 0.06, "inpatient": 0.04}
TYPICAL_COST = np.array([120, 45, 900, 6000])
DIAGNOSES = {"Z00": 0.92, "E11": 0.03, "I50": 0.02, "F32": 0.03}
INTERCEPTS = np.linspace(-3.2, -3.6, INTERVALS)
DISENROLMENT = {
    "age": -0.01,
    "sex[male]": 0.15,
    "admissions_90": 0.4,
    "admissions_360": 0.15,
    "emergencies_180": 0.25,
    "office_visits_90": -0.1,
    "dispensings_90": -0.15,
    "diabetes": -0.2,
    "heart_failure": 0.3,
    "depression": 0.35,
    "log_paid": 0.05,
    "days_since_visit": 0.001,
}
DEATH = {"age": 0.04, "admissions_90": 0.6, "heart_failure": 0.7}


def draw_claims(rng: Generator, people: int) -> Table:
    """Claims on days counted from the index date, which is itself an office visit."""
    counts = 1 + rng.poisson(rng.gamma(3, 1 / 3, people) * CLAIMS_PER_INTERVAL * (EARLIER + INTERVALS))
    total, first = counts.sum(), counts.cumsum() - counts
    day = rng.integers(-EARLIER * WIDTH, INTERVALS * WIDTH, total) + 1
    kind = rng.choice(len(KINDS), total, p=list(KINDS.values()))
    day[first], kind[first] = 0, 0
    return {
        "person": np.repeat(np.arange(people), counts),
        "day": day,
        "kind": kind,
        "diagnosis": rng.choice(len(DIAGNOSES), total, p=list(DIAGNOSES.values())),
        "paid": (TYPICAL_COST[kind] * rng.lognormal(0, 0.6, total)).round(2),
    }


def look_back(claims: Table, people: int) -> Table:
    """The config's ten records, as they stand at each interval's start."""
    boundary = EARLIER + np.ceil(claims["day"] / WIDTH).astype(int)
    shape, starts = (EARLIER + INTERVALS + 1, people), EARLIER + np.arange(INTERVALS)
    office, pharmacy, emergency, inpatient = (claims["kind"] == code for code in range(len(KINDS)))
    _, diabetes, heart_failure, depression = (claims["diagnosis"] == code for code in range(len(DIAGNOSES)))

    def total(values: np.ndarray, days: int | None = None) -> np.ndarray:
        so_far = np.bincount(boundary * people + claims["person"], values, shape[0] * people).reshape(shape).cumsum(0)
        return so_far[starts] - (so_far[starts - days // WIDTH] if days else 0)

    last_visit = np.zeros(shape, dtype=int)
    np.maximum.at(last_visit, (boundary[office], claims["person"][office]), claims["day"][office])
    return {
        "admissions_90": total(inpatient, 90),
        "admissions_360": total(inpatient, 360),
        "emergencies_180": total(emergency, 180),
        "office_visits_90": total(office, 90),
        "dispensings_90": total(pharmacy, 90),
        "diabetes": total(diabetes) > 0,
        "heart_failure": total(heart_failure, 360) > 0,
        "depression": total(depression, 360) > 0,
        "log_paid": np.log1p(total(claims["paid"], 180)),
        "days_since_visit": WIDTH * np.arange(INTERVALS)[:, None] - np.maximum.accumulate(last_visit)[starts],
    }


def _spans(rng: Generator, joined: np.ndarray, left: np.ndarray, may_return: np.ndarray, members: Table) -> Table:
    """A span for each calendar year. Some renewals are up to a month late, and some leavers return after a break."""
    shape = (len(YEAR_STARTS) - 1, len(left))
    renewed = YEAR_STARTS[:-1] + rng.integers(1, 31, shape) * (rng.random(shape) < 0.1)
    start = np.maximum(joined, np.where(renewed <= left, renewed, YEAR_STARTS[:-1]))
    end = np.minimum(left, YEAR_STARTS[1:] - 1)
    returned = left + rng.integers(90, 365, len(left))
    start, end = np.vstack([start, returned]), np.vstack([end, np.full(len(left), YEAR_STARTS[-1, 0] - 1)])
    kept = start <= end
    kept[-1] &= may_return & (rng.random(len(left)) < 0.2)
    return draws.rows_where(kept, members | {"start_date": start, "end_date": end})


def _draw(rng: Generator, ids: np.ndarray) -> dict[str, Table]:
    people = len(ids)
    index_date = np.datetime64("2020-01-01") + rng.integers(0, 2 * 365, people)
    age = rng.integers(18, 85, people)
    columns, indicators = draws.categories(rng, people, {"sex": {"female": 0.52, "male": 0.48}})
    claims = draw_claims(rng, people)
    history = indicators | {"age": age} | look_back(claims, people)

    disenrolment = draws.first_success(rng, INTERCEPTS, draws.predictor(DISENROLMENT, history))
    death = draws.first_success(rng, np.full(INTERVALS, -8.2), draws.predictor(DEATH, history))
    ended = draws.exits(disenrolment, death, INTERVALS)
    last_covered = index_date + ended.days(rng, WIDTH * np.arange(INTERVALS + 1)) - 1
    left = np.where(ended.censored | ended.died, last_covered, YEAR_STARTS[-1] - 1)
    death_date = np.where(ended.died, left, np.datetime64("NaT"))
    members = {"member_id": ids, "index_date": index_date, "death_date": death_date, "age": age} | columns

    spans = _spans(rng, index_date - EARLIER * WIDTH, left, ended.censored, members)
    return {"enrolment": spans, "claims": claims_table(claims, ids, index_date, left)}


def claims_table(claims: Table, ids: np.ndarray, index_date: np.ndarray, left: np.ndarray) -> Table:
    """Those until each member left."""
    service_date = index_date[claims["person"]] + claims["day"]
    covered = np.flatnonzero(service_date <= left[claims["person"]])
    return {
        "member_id": ids[claims["person"][covered]],
        "service_date": service_date[covered],
        "kind": draws.text(claims["kind"][covered], list(KINDS)),
        "diagnosis": draws.text(claims["diagnosis"][covered], list(DIAGNOSES)),
        "paid": claims["paid"][covered],
    }


ENROLMENT = Study(_draw, draws.interval_terms(INTERCEPTS) | DISENROLMENT, 10_000, "csv")
