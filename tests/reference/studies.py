"""Whole studies, drawn at random: small, simulated, and rich in ties, boundaries and gaps."""

from dataclasses import dataclass
from datetime import date, timedelta
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from reference.examples import dated

# Each grid with the length of a tick. All times are whole ticks, and about four ticks make an interval.
GRIDS = {
    "whole": ({"width": 4}, 1),
    "decimal": ({"width": 0.3}, Fraction("0.075")),
    "horizon": ({"width": 0.1, "horizon": 0.4}, Fraction("0.025")),
    "breaks": ({"breaks": [0, 2, 8, 12, 18]}, 1),
    "days": ({"width": "28 days"}, 7),
    "months": ({"width": "1 month", "horizon": "5 months"}, 7),
}
HISTORIES = [
    "lag(lab, 1, lab) OVER past",
    "lag(lab, 2) OVER past",
    "avg(lab) OVER past",
    "max(lab) OVER past",
    "first_value(lab) OVER past",
    "sum(dose) OVER past",
    "row_number() OVER past * age",
    "coalesce(lab, 0) * dose",
    "age * sqrt(t)",
    "coalesce(lab_age, 0)",
]
# None of these makes every spell one interval long.
STEADY_HISTORY = {
    "earlier": "lag(lab, 2, 0) OVER past",
    "earliest": "lag(earlier) OVER past",
    "lowest": "min(earliest) OVER past",
    "lowest_before": "lag(lowest, 1, dose) OVER past",
    "ever": "bool_or(recent_low = 1) OVER past::INTEGER",
    "seen": "count(DISTINCT costs_1) OVER past",
}
FORMULAS = [
    "age + lab",
    "1",
    "sex + site",
    "age + sex + C(site, ref='B') + dose",
    "sex*site",
    "age*sex + derived",
    "lab + lab:t + stays",
    "sex*t + log(dose)",
    "age:C(t)",
    "sex + sex:C(t)",
    "site:age + I(age**2)",
    "rcs(age, 3) + sqrt(dose)",
    "rcs(lab, [-1, 0, 0.5, 1]) + C(grade)",
    "derived + stays + site",
    "site*lab",
]
BASELINES = ["intervals", "intervals", "1", "t + I(t**2)", "rcs(t, [1, 2, 4])"]
NUMERATORS = [None, "1", "sex", "age + site"]


@dataclass(frozen=True)
class Plan:
    seed: int = 0
    people: int = 60
    layout: str = "people"
    grid: str = "whole"
    step: int = 1  # 4 puts every exit of a regular grid on a boundary
    deadline: bool = False  # whether those who are lost leave on such a boundary in any case
    ties: str | None = None
    censored_exit: str = "when_lost"
    gaps: str = "uninformative"
    history: str = HISTORIES[0]
    aggregate: str = "count"
    formula: str = "1"
    baseline: str = "intervals"
    link: str = "logit"
    holes: bool = False
    numerator: str | None = None
    design: str = "plain"
    causes: str = "one"
    resources: tuple = ()
    answered: bool = True  # whether the config answers whatever a run might ask
    rich: bool = False  # whether it also has many windows on one table, and lags of lags


CHOICES = {
    "people": [60, 120, 25, 8],
    "layout": ["people", "late", "spans", "spans", "periods", "visits"],
    "grid": list(GRIDS),
    "step": [1, 1, 4],
    "deadline": [False, False, True],
    "ties": [None, None, "censoring_first", "event_first"],
    "censored_exit": ["when_lost", "when_lost", "last_seen"],
    "gaps": ["uninformative", "censor", "bridge"],
    "history": HISTORIES,
    "aggregate": ["count", "any", "sum", "since_last"],
    "formula": FORMULAS,
    "baseline": BASELINES,
    "link": ["logit", "cloglog", "exponential", "firth"],
    "holes": [False, False, False, True],
    "numerator": NUMERATORS,
    "design": ["plain", "plain", "clusters", "sampled", "eligible"],
    "causes": ["one", "one", "two", "two", "rule", "rule"],
    "answered": [False, False, True],
    "resources": [
        (),
        (("threads", 1),),
        (("batch_rows", 7), ("threads", 3)),
        (("parts", 3),),
        (("memory_limit", "600MB"), ("parts", 2), ("batch_rows", 50)),
    ],
    "rich": [False, True],
}


def drawn(seed, **fixed):
    """The plan of a seed: every choice independent of the others, unless it is fixed."""
    rng = np.random.default_rng(seed)
    return Plan(seed, **{key: options[rng.integers(len(options))] for key, options in CHOICES.items()} | fixed)


def plans(**fixed):
    return st.integers(0, 2**32).map(lambda seed: drawn(seed, **fixed))


def spans_in_ticks(plan, rng):
    """One person's (entry, exit, status) rows."""
    status = rng.choice(["lost", "moved", "died", "relapsed", "done"], p=[0.3, 0.2, 0.15, 0.1, 0.25])
    whole = plan.layout in ("periods", "visits")
    step = 4 if whole or (plan.deadline and status == "lost") else plan.step
    entry = 0 if plan.layout == "people" or rng.random() < 0.6 else step * rng.integers(-4 // step, 8 // step + 1)
    entry = abs(entry) if plan.layout == "visits" else entry
    end = entry + step * rng.integers(whole or entry != 0, 22 // step + 1)
    if plan.layout in ("people", "late") or end == entry:
        return [(entry, end, status)]
    cuts = [cut for cut in range(entry + step, end, step) if whole or rng.random() < step / 8]
    *earlier, final = pairwise([entry, *cuts, end])
    rows = [(a, b, "done") for a, b in earlier if rng.random() > 0.12]
    if plan.layout == "spans" and rng.random() < 0.1:
        rows += [(*final, "done"), (end, end, status)]
    else:
        rows.append((*final, status))
    return rows + [(end + 4, end + 8, "lost")] * (rng.random() < 0.1)


def tables(plan, tick, with_dates):
    rng = np.random.default_rng([plan.seed, 1])
    cohort, labs, stays = [], [], []
    for k in range(plan.people):
        origin = date(2020, 1, 25) + timedelta(int(rng.integers(9)))

        def time(ticks, origin=origin):
            return origin + timedelta(int(ticks * tick)) if with_dates else float(int(ticks) * tick)

        person = {
            "id": f"p{k:03}",
            "origin": origin,
            "age": round(rng.normal(), 3),
            "sex": int(rng.random() < 0.5),
            "site": str(rng.choice(["A", "B", "a"], p=[0.45, 0.4, 0.15])),
            "grade": int(rng.choice([2, 10, 11])),
            "family": k // 3,
            "sampled": float(rng.choice([0.5, 1, 2.5])),
        }
        due = int(rng.random() < 0.7)
        spans = spans_in_ticks(plan, rng)
        can_leave = plan.gaps != "uninformative" or any(status in ("lost", "moved") for *_, status in spans)
        for entry, end, status in spans:
            row = {"entry": time(entry), "exit": time(end), "period": int(end // 4), "status": str(status)}
            row["visit"] = time(entry + (rng.integers(-1, 2) if plan.layout == "visits" else 0))
            cohort.append(person | row | {"dose": round(rng.uniform(0.5, 3), 2), "due": int(due or can_leave)})
        first = [] if plan.holes and rng.random() < 0.3 else [-5]
        for day in [*first, *rng.choice(np.arange(-3, 22), rng.integers(6), replace=False)]:
            value = None if day != -5 and rng.random() < 0.15 else round(rng.normal(0, 0.8), 3)
            labs.append({"id": person["id"], "day": time(day), "lab": value})
        for day in rng.integers(-10, 22, rng.integers(k == 0, 7)):
            stays.append({"id": person["id"], "day": time(day), "cost": int(rng.integers(1, 9))})
    return [pd.DataFrame(rows).sample(frac=1, random_state=0, ignore_index=True) for rows in (cohort, labs, stays)]


def followup_of(plan, cohort, with_dates, tick):
    layout = {"people": {"exit": "exit"}, "periods": {"interval": "period"}, "visits": {"visit": "visit"}}.get(
        plan.layout, {"entry": "entry", "exit": "exit", "exit_inclusive": False}
    )
    layout |= {"origin": "origin"} if with_dates else {}
    unused = {"entry", "exit", "period", "visit", "origin"} - set(layout.values())
    followup = {"source": cohort.drop(columns=list(unused)), "id": "id", "status": "status", **layout}
    followup |= {"censored": ["lost", "moved"], "event": ["died", "relapsed"], "other": ["done"]}
    followup |= {"ties": plan.ties} if plan.ties and (plan.link, plan.ties) != ("exponential", "event_first") else {}
    if plan.answered:
        followup.setdefault("ties", "censoring_first")
        followup |= {"timing": "throughout"} if plan.step == 1 and "exit" in layout else {}
    followup |= {"censored_exit": plan.censored_exit} if "exit" in layout else {}
    if plan.gaps == "bridge" and plan.layout == "spans":
        followup["bridge"] = float(4 * tick)
    else:
        followup["gaps"] = "censor" if plan.gaps == "censor" else "uninformative"
    followup |= {"cluster": "family"} if plan.design == "clusters" else {}
    return followup | ({"sampling_weight": "sampled"} if plan.design == "sampled" and plan.link != "firth" else {})


def windows_on(stays, tick):
    return {
        "recent": dated(stays, aggregate="any", window=float(6 * tick), where="cost <> 3")
        | {"each": {"column": "cost", "values": {"low": [1, 2, 3, 4], "high": [4, 5, 6, 7, 8]}}},
        "costs": dated(stays, window=float(13 * tick), each={"column": "cost", "values": [1, 2, 8]}),
        "brief": dated(stays, aggregate="any", window=float(2 * tick)),
        "ever_dear": dated(stays, aggregate="any", where="cost > 2"),
        "spent": dated(stays, aggregate="sum", column="cost", window=float(5 * tick), where="cost <> 3"),
    }


def config_of(plan):
    periods = plan.layout == "periods"
    intervals, tick = (None, Fraction(1, 4)) if periods else GRIDS[plan.grid]
    with_dates = not periods and plan.grid in ("days", "months")
    cohort, labs, stays = tables(plan, tick, with_dates)
    link = "cloglog" if plan.layout in ("periods", "visits") and plan.link == "exponential" else plan.link
    model = {"formula": plan.formula, "baseline": plan.baseline}
    model |= {"penalty": "firth"} if link == "firth" else {"link": link}
    model |= {"missing": "drop"} if plan.holes or plan.aggregate == "since_last" or "2)" in plan.history else {}
    model |= {"eligible": "due = 1"} if plan.design == "eligible" and plan.causes != "rule" else {}
    look_back = {"aggregate": plan.aggregate} | ({"window": float(10 * tick)} if plan.seed % 3 else {})
    look_back |= {"column": "cost"} if plan.aggregate == "sum" else {"where": "cost > 2"}
    causes = {
        "two": {"dropout": {"censored": ["lost"]}, "moving": {"censored": ["moved"], "formula": "age + sex"}},
        "rule": {
            "dropout": {"censored": ["lost", "moved"]},
            "deviation": {"rule": "lab > 1", "formula": "age", "link": "logit"}
            | ({"events_after_deviation": "count"} if plan.answered or plan.seed % 3 else {}),
        },
    }
    sections = {
        "followup": followup_of(plan, cohort, with_dates, tick),
        "intervals": intervals,
        "measurements": [dated(labs, columns=["lab"])],
        "records": {"stays": dated(stays, **look_back)} | (windows_on(stays, tick) if plan.rich else {}),
        "history": {"derived": plan.history} | (STEADY_HISTORY if plan.rich else {}),
        "model": model,
        "similar_levels": "keep",
        "causes": causes.get(plan.causes),
        "weights": plan.numerator and {"numerator": plan.numerator, "by": "sex"},
        "resources": dict(plan.resources),
    }
    return {key: section for key, section in sections.items() if section}
