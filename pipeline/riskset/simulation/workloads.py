"""Large cohorts of different shapes, for benchmarks. Covariates raise the hazard of death as well."""

from functools import partial

import numpy as np
from numpy.random import Generator

from riskset.simulation import draws
from riskset.simulation.draws import Study, Table

MONTHS = 60
BREAKS = 30 * np.arange(MONTHS + 1)
DEATH = np.full(MONTHS, -5.7)
EARLY_EXCESS = 0.6 * np.exp(-np.arange(MONTHS) / 10)  # dropout is commonest soon after the start


def _effects(prefix: str, count: int, size: float) -> dict[str, float]:
    """Effects of alternating sign, from `size` downwards."""
    return {f"{prefix}{k + 1}": round(size * (-1) ** k * (1 - k / (count + 2)), 3) for k in range(count)}


def _baseline_effects(pairs: int) -> dict[str, float]:
    return _effects("x", pairs, 0.2) | _effects("flag", pairs, 0.3)


def _baseline_covariates(rng: Generator, people: int, pairs: int) -> Table:
    """Continuous and 0/1 columns, correlated through one common factor."""
    common = 0.5 * rng.normal(size=people)
    values = common + np.sqrt(0.75) * rng.normal(size=(2 * pairs, people))
    cuts = np.linspace(0, 1.5, pairs)
    return {f"x{k + 1}": values[k].round(4) for k in range(pairs)} | {
        f"flag{k + 1}": (values[pairs + k] > cuts[k]).astype(np.int32) for k in range(pairs)
    }


def _ended(rng: Generator, intercepts: np.ndarray, death: np.ndarray, predictor: np.ndarray) -> draws.Exits:
    censoring = draws.first_success(rng, intercepts, predictor)
    return draws.exits(censoring, draws.first_success(rng, death, predictor / 2), len(intercepts))


def _people(rng: Generator, ids: np.ndarray, ended: draws.Exits, breaks: np.ndarray) -> Table:
    return {"id": ids, "last_day": ended.days(rng, breaks), "status": ended.status("lost", "died", "completed")}


CLAIMS_INTERCEPTS = EARLY_EXCESS - 4.57
CLAIMS_SHARES = {
    "age_band": {"18-29": 0.17, "30-39": 0.19, "40-49": 0.2, "50-59": 0.21, "60-69": 0.15, "70+": 0.08},
    "sex": {"female": 0.52, "male": 0.48},
    "region": {f"R{k}": share for k, share in enumerate([0.22, 0.18, 0.15, 0.13, 0.11, 0.09, 0.07, 0.05], start=1)},
    "plan": {"HDHP": 0.2, "HMO": 0.3, "PPO": 0.5},
    "diabetes": {"absent": 0.88, "present": 0.12},
}
CLAIMS_EFFECTS = {
    **{f"age_band[{band}]": -k / 10 for k, band in enumerate(CLAIMS_SHARES["age_band"]) if k},
    "sex[male]": 0.15,
    **{f"region[R{k}]": (-1) ** k * k / 40 for k in range(2, 9)},
    "plan[HMO]": 0.2,
    "plan[PPO]": -0.1,
    "diabetes[present]": 0.3,
}


def _claims(rng: Generator, ids: np.ndarray) -> dict[str, Table]:
    columns, indicators = draws.categories(rng, len(ids), CLAIMS_SHARES)
    ended = _ended(rng, CLAIMS_INTERCEPTS, DEATH, draws.predictor(CLAIMS_EFFECTS, indicators))
    return {"people": _people(rng, ids, ended, BREAKS) | columns}


REGISTRY_INTERCEPTS = EARLY_EXCESS - 4.81
REGISTRY_EFFECTS = _baseline_effects(10)


def _registry(rng: Generator, ids: np.ndarray) -> dict[str, Table]:
    columns = _baseline_covariates(rng, len(ids), 10)
    ended = _ended(rng, REGISTRY_INTERCEPTS, DEATH, draws.predictor(REGISTRY_EFFECTS, columns))
    return {"people": _people(rng, ids, ended, BREAKS) | columns}


LABS_INTERCEPTS = EARLY_EXCESS - 5.1
LABS_MEASURED = _effects("lab", 4, 0.25)
LABS_EFFECTS = _baseline_effects(5) | LABS_MEASURED
HISTORY_EFFECTS = LABS_EFFECTS | {"lab1_before": 0.1, "lab2_first": 0.1, "lab3_lowest": -0.15}


def _labs(rng: Generator, ids: np.ndarray, effects: dict[str, float]) -> dict[str, Table]:
    columns = _baseline_covariates(rng, len(ids), 5)
    day = draws.visit_days(rng, BREAKS, len(ids))
    measured = (rng.random(day.shape) < 1 / 6) | (day == 0)
    labs = {name: draws.wandering(rng, measured, 0.3).round(4) for name in LABS_MEASURED}
    past = {
        "lab1_before": np.vstack([labs["lab1"][:1], labs["lab1"][:-1]]),
        "lab2_first": labs["lab2"][0],
        "lab3_lowest": np.minimum.accumulate(labs["lab3"]),
    }
    ended = _ended(rng, LABS_INTERCEPTS, DEATH, draws.predictor(effects, columns | labs | past))
    people = _people(rng, ids, ended, BREAKS) | columns
    seen = measured & (day < people["last_day"])
    return {"people": people, "labs": draws.rows_where(seen, {"id": ids, "day": day, **labs})}


PANEL_MONTHS = 24
PANEL_INTERCEPTS = EARLY_EXCESS[:PANEL_MONTHS] - 4.0
PANEL_EFFECTS = _effects("x", 12, 0.2)


def _panel(rng: Generator, ids: np.ndarray) -> dict[str, Table]:
    every_month = np.ones((PANEL_MONTHS, len(ids)), dtype=bool)
    columns = {name: draws.wandering(rng, every_month, 0.2).round(4) for name in PANEL_EFFECTS}
    ended = _ended(rng, PANEL_INTERCEPTS, np.full(PANEL_MONTHS, -5.0), draws.predictor(PANEL_EFFECTS, columns))
    return {"months": draws.period_rows(ended, PANEL_MONTHS, {"id": ids, **columns})}


WINDOWS_INTERCEPTS = EARLY_EXCESS[:PANEL_MONTHS] - 4.6
WINDOWS_EFFECTS = {f"dx_D{k:02}": round(0.2 * (-1) ** k * (1 - k / 102), 3) for k in range(100)}
LOOK_BACK, CLAIMS_A_PERSON = 365, 46
# Two hundred groups of ten codes. The commoner half, with four in five claims, have a window each.
CODES = [f"{'DE'[group // 100]}{group % 100:02}.{digit}" for group in range(200) for digit in range(10)]
CODE_SHARES = 1 / (np.arange(len(CODES)) // 10 + 10)


def _windows(rng: Generator, ids: np.ndarray) -> dict[str, Table]:
    breaks = BREAKS[: PANEL_MONTHS + 1]
    person = np.repeat(np.arange(len(ids)), rng.poisson(CLAIMS_A_PERSON, len(ids)))
    day = rng.integers(1 - LOOK_BACK, breaks[-1], len(person))
    code = rng.choice(len(CODES), len(person), p=CODE_SHARES / CODE_SHARES.sum())
    predictor = np.zeros((PANEL_MONTHS, len(ids)))
    for group, effect in enumerate(WINDOWS_EFFECTS.values()):
        own = np.flatnonzero(code // 10 == group)
        age = breaks[:-1, None] - day[own]
        interval, claim = np.nonzero((age >= 0) & (age < LOOK_BACK))
        predictor[interval, person[own[claim]]] += effect  # once, however many claims there are
    people = _people(rng, ids, _ended(rng, WINDOWS_INTERCEPTS, DEATH[:PANEL_MONTHS], predictor), breaks)
    seen = day < people["last_day"][person]
    return {
        "people": people,
        "claims": {"id": ids[person[seen]], "day": day[seen], "dx": draws.text(code[seen], CODES)},
    }


DAYS = np.arange(1801)
DAILY_BASELINE = {"intercept": -7.87, "t": -1e-3, "I(t**2)": 4e-7}
DAILY_EFFECTS = _baseline_effects(5)


def _daily(rng: Generator, ids: np.ndarray) -> dict[str, Table]:
    columns, t = _baseline_covariates(rng, len(ids), 5), DAYS[1:]
    intercepts = draws.predictor(DAILY_BASELINE, {"intercept": 1, "t": t, "I(t**2)": t**2})
    ended = _ended(rng, intercepts, np.full(len(t), -9.1), draws.predictor(DAILY_EFFECTS, columns))
    return {"people": _people(rng, ids, ended, DAYS) | columns}


WORKLOADS = {
    "claims": Study(_claims, draws.interval_terms(CLAIMS_INTERCEPTS) | CLAIMS_EFFECTS, 1_000_000, "parquet"),
    "registry": Study(_registry, draws.interval_terms(REGISTRY_INTERCEPTS) | REGISTRY_EFFECTS, 400_000, "parquet"),
    **{
        name: Study(partial(_labs, effects=own), draws.interval_terms(LABS_INTERCEPTS) | own, 400_000, "parquet")
        for name, own in {"labs": LABS_EFFECTS, "history": HISTORY_EFFECTS}.items()
    },
    "windows": Study(_windows, draws.interval_terms(WINDOWS_INTERCEPTS) | WINDOWS_EFFECTS, 100_000, "parquet"),
    "panel": Study(_panel, draws.interval_terms(PANEL_INTERCEPTS) | PANEL_EFFECTS, 600_000, "parquet"),
    "daily": Study(_daily, DAILY_BASELINE | DAILY_EFFECTS, 20_000, "parquet"),
}
