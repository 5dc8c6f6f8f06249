"""Cohorts whose truth is known exactly. They share no code with riskset, not even its simulator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from scipy.special import expit, logit

from benchmarks.markov import STRATEGIES, Markov

Config = dict[str, Any]


@dataclass(frozen=True)
class Design:
    config: Callable[[Generator], Config]  # with a new cohort as its sources
    truth: dict[tuple[str, str], float]  # by model and term, or by table and quantity


def _followup(lost: np.ndarray, died: np.ndarray | bool = False, **columns: np.ndarray) -> Config:
    status = np.where(lost, "lost", np.where(died, "died", "completed"))
    source = pa.table({"id": np.arange(len(lost)), "status": status, **columns})
    statuses = {"censored": ["lost"], "event": ["died"], "other": ["completed"]}
    return {"source": source, "id": "id", "exit": "exit", "status": "status", **statuses}


def _first(struck: np.ndarray) -> np.ndarray:
    """Each person's first interval that struck, from 1; infinite if none did."""
    return np.where(struck.any(axis=1), struck.argmax(axis=1) + 1, np.inf)


WIDTH, FRAIL_SHARE = 2, 0.7
LOG_RATES = np.linspace(-4.0, -4.6, 16)


def _rates(x: np.ndarray, arm: np.ndarray | int, frail: np.ndarray | int) -> np.ndarray:
    return np.exp(LOG_RATES + (0.5 * x - 0.4 * arm + 3.5 * frail)[:, None])


def _links(rng: Generator, people: int = 1000) -> Config:
    """Piecewise-exponential times: the exponential model holds, and so does cloglog on their intervals.

    The misspecified model gives each arm one constant hazard, when the frail leave at once and the rest stay.
    """
    x, arm, frail = rng.normal(size=people), rng.integers(0, 2, people), rng.binomial(1, FRAIL_SHARE, people)
    waits = rng.exponential(1 / _rates(x, arm, frail))
    times = np.where(waits < WIDTH, WIDTH * np.arange(len(LOG_RATES)) + waits, np.inf).min(axis=1)
    horizon = WIDTH * len(LOG_RATES)
    return {
        "followup": _followup(times < horizon, exit=np.minimum(times, horizon), x=x, arm=arm, frail=frail),
        "intervals": {"width": WIDTH},
        "model": {"formula": "x + arm + frail"},
        "models": {
            "cloglog": {"link": "cloglog"},
            "exponential": {"link": "exponential"},
            "misspecified": {"formula": "arm", "baseline": "1"},
        },
    }


def _pooled_logit(arm: int) -> float:
    """What the misspecified fit tends to: expected censorings over expected rows, by quadrature over x."""
    x, density = np.polynomial.hermite_e.hermegauss(60)
    curves = [np.exp(-WIDTH * _rates(x, arm, frail).cumsum(axis=1)) for frail in (0, 1)]
    staying = np.average((1 - FRAIL_SHARE) * curves[0] + FRAIL_SHARE * curves[1], axis=0, weights=density)
    return logit((1 - staying[-1]) / (1 + staying[:-1].sum()))


LINKS_TRUTH = {
    (link, term): value
    for link, shift in (("cloglog", np.log(WIDTH)), ("exponential", 0))
    for term, value in {"t[3]": LOG_RATES[2] + shift, "x": 0.5, "arm": -0.4, "frail": 3.5}.items()
} | {("misspecified", "intercept"): _pooled_logit(0), ("misspecified", "arm"): _pooled_logit(1) - _pooled_logit(0)}

INTERCEPTS = np.linspace(-2.4, -3.0, 10)


def _history(rng: Generator, people: int = 1000) -> Config:
    """A logistic hazard in a marker and its last change, with late entry and deaths."""
    t = np.arange(1, len(INTERCEPTS) + 1)
    shape, x = (people, len(t)), rng.normal(size=people)
    measured = (rng.random(shape) < 0.5) | (t == 1)
    marker = (rng.normal(0, np.where(t == 1, 1, 0.6), shape) * measured).cumsum(axis=1)
    taken = t - 1 - rng.random(shape)
    entry = rng.uniform(0, 5, people) * (rng.random(people) < 0.5)
    entered = entry[:, None] <= t - 1
    # The change is since the person's previous risk set, and 0 in their first.
    change = np.diff(marker, axis=1, prepend=0) * (entry[:, None] <= t - 2)
    hazard = expit(INTERCEPTS + 0.3 * x[:, None] + 0.5 * marker - 0.4 * change)
    lost = _first(entered & (rng.random(shape) < hazard))
    died = _first(entered & (rng.random(shape) < expit(-3.5 + 0.4 * marker)))
    last = np.minimum(np.minimum(lost, died), len(t))
    exit = last - rng.uniform(0, 0.99, people) * (np.minimum(lost, died) == last)
    person, visit = np.nonzero(measured & (taken < exit[:, None]))
    markers = pa.table({"id": person, "time": taken[person, visit], "marker": marker[person, visit]})
    return {
        "followup": _followup(lost == last, died == last, entry=entry, exit=exit, x=x) | {"entry": "entry"},
        "intervals": {"width": 1},
        "measurements": [{"source": markers, "id": "id", "time": "time"}],
        "history": {"change": "marker - lag(marker, 1, marker) OVER past"},
        "models": {"logit": {"formula": "x + marker + change"}},
    }


HISTORY_TRUTH = {
    ("logit", term): value for term, value in {"t[3]": INTERCEPTS[2], "x": 0.3, "marker": 0.5, "change": -0.4}.items()
}

HORIZON = 10
DEATH_RATES = np.array([[0.01, 0.12], [0.01, 0.06]])  # by arm, then well or sick
DROPOUT_RATES = np.array([0.01, 0.12])
DEADLINE, LEAVING_THEN = 4, np.array([0.1, 0.4])
CLUSTERS, FRAILTY_SHAPE = 30, 8


def _curve(
    rng: Generator, people: int = 1000, deadline: bool = False, late: bool = False, sites: bool = False
) -> Config:
    """Death and dropout in continuous time, both far commoner in the sick half, analysed by logit on 50 intervals."""
    (sick, arm), site, frailty = rng.integers(0, 2, (2, people)), np.arange(people) % CLUSTERS, 1.0
    if sites:
        arm, frailty = rng.integers(0, 2, CLUSTERS)[site], rng.gamma(FRAILTY_SHAPE, 1 / FRAILTY_SHAPE, CLUSTERS)[site]
    entry = rng.uniform(0, 5, people) * (rng.random(people) < 0.5 * late)
    death, dropout = (
        rng.exponential(1 / (DEATH_RATES[arm, sick] * frailty)),
        entry + rng.exponential(1 / DROPOUT_RATES[sick]),
    )
    leaving = np.where(rng.random(people) < LEAVING_THEN[sick] * deadline, DEADLINE, np.inf)
    exit = np.min([death, dropout, leaving, np.full(people, HORIZON)], axis=0)
    status = np.select([exit == dropout, exit == leaving, exit == death], ["lost", "left", "died"], "completed")
    table = pa.table(
        {
            "id": np.arange(people),
            "status": status,
            "entry": entry,
            "exit": exit,
            "sick": sick,
            "arm": arm,
            "site": site,
        }
    )
    followup = {"source": table.filter(exit > entry), "id": "id", "exit": "exit", "status": "status"}
    followup |= {"censored": ["lost", *["left"] * deadline], "event": ["died"], "other": ["completed"]}
    causes = {
        "dropout": {"censored": ["lost"]},
        "deadline": {"censored": ["left"], "baseline": "1", "eligible": f"t = {DEADLINE * 5}"},
    }
    return {
        "followup": followup | ({"entry": "entry"} if late else {}) | ({"cluster": "site"} if sites else {}),
        "intervals": {"width": 0.2, "horizon": HORIZON},
        "model": {"formula": "sick", "baseline": "t"},
        "causes": causes if deadline else {},
        "weights": {"by": "arm"},
    }


def _curve_truth(sites: bool = False) -> dict[tuple[str, str], float]:
    times = np.linspace(0, HORIZON, 2001)
    hazards = DEATH_RATES[..., None] * times
    surviving = ((1 + hazards / FRAILTY_SHAPE) ** -FRAILTY_SHAPE if sites else np.exp(-hazards)).mean(axis=1)
    risks, means = 1 - surviving[:, -1], np.trapezoid(surviving, times)
    truth = {"risk": risks.mean(), "risk_unweighted": risks.mean(), "risk_difference": risks[1] - risks[0]}
    truth |= {"risk_ratio": risks[1] / risks[0], "mean_difference": means[1] - means[0]}
    return {("curve", quantity): value for quantity, value in truth.items()}


def _treatment(rng: Generator, people: int = 1000) -> Config:
    """As `_curve`, but the sick are far likelier to be treated."""
    sick = rng.integers(0, 2, people)
    arm = rng.binomial(1, 0.3 + 0.4 * sick)
    death, dropout = rng.exponential(1 / DEATH_RATES[arm, sick]), rng.exponential(1 / DROPOUT_RATES[sick])
    exit = np.minimum(np.minimum(death, dropout), HORIZON)
    return {
        "followup": _followup(exit == dropout, exit == death, exit=exit, sick=sick, arm=arm),
        "intervals": {"width": 1, "horizon": HORIZON},
        "model": {"formula": "sick", "baseline": "1", "link": "exponential"},
        "treatment": {"column": "arm", "formula": "sick"},
        "outcome": {"formula": "arm * t + arm:I(t**2)", "baseline": "t + I(t**2)", "link": "cloglog"},
    }


def _compared(tables: list[str], risks: dict[str, float]) -> dict[tuple[str, str], float]:
    (reference, first), *others = risks.items()
    truth = {f"risk {reference}": first} | {f"difference {level}": risk - first for level, risk in others}
    truth[f"ratio {others[0][0]}"] = others[0][1] / first
    return {(table, quantity): value for table in tables for quantity, value in truth.items()}


TREATMENT_RISKS = {str(arm): 1 - np.exp(-HORIZON * rates).mean() for arm, rates in enumerate(DEATH_RATES)}
STRATEGY_RISKS = {name: Markov().risk(rule) for name, (_, rule) in STRATEGIES.items()}
EARLY = 4  # months, by which the strategies' weights are still moderate

DESIGNS = {
    "links": Design(_links, LINKS_TRUTH),
    "history": Design(_history, HISTORY_TRUTH),
    "curve": Design(_curve, _curve_truth()),
    "causes": Design(partial(_curve, deadline=True), _curve_truth()),
    "entry": Design(partial(_curve, late=True), _curve_truth()),
    "clusters": Design(partial(_curve, sites=True), _curve_truth(sites=True)),
    "treatment": Design(_treatment, _compared(["survival", "standardized"], TREATMENT_RISKS)),
    "strategies": Design(
        Markov().strategies,
        _compared(["survival"], STRATEGY_RISKS) | _compared(["standardized"], dict(list(STRATEGY_RISKS.items())[:2])),
    ),
    "early": Design(
        Markov(months=EARLY).strategies,
        _compared(["survival"], {name: Markov().risk(rule, EARLY) for name, (_, rule) in STRATEGIES.items()}),
    ),
    "trials": Design(
        Markov().trials, _compared(["standardized"], {arm: Markov().trial_risk(int(arm)) for arm in "01"})
    ),
}
