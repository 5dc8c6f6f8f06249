"""Monthly cohorts with feedback between a treatment and a 0/1 marker, and their exact risks under any strategy.

Treatment lowers the marker, and the marker raises treatment, dropout and death. Nothing is shared with riskset.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from scipy.special import expit

MONTHS, TRIAL_MONTHS = 8, 4
MARKER, WAS_TREATED = np.mgrid[0:2, 0:2]  # the states

Rule = Callable[[int], Any]  # from the month to the chance of treatment in each state


def _usual(marker: Any, was_treated: Any) -> np.ndarray:
    return expit(np.where(was_treated, 2 + 0.5 * marker, -1.5 + marker))


def _dropout(marker: Any) -> np.ndarray:
    return expit(-3 + 1.5 * marker)


STRATEGIES: dict[str, tuple[str, Rule]] = {
    "never": ("0", lambda t: 0),
    "always": ("1", lambda t: 1),
    "dynamic": ("was_treated = 1 OR marker = 1", lambda t: WAS_TREATED | MARKER),
    "grace": ("CASE WHEN t >= 3 THEN 1 END", lambda t: 1 if t >= 3 else _usual(MARKER, WAS_TREATED)),
    "evenly": (
        "CASE WHEN t >= 3 OR was_treated = 1 THEN 1 ELSE 1 / (4 - t) END",
        lambda t: 1 if t >= 3 else np.where(WAS_TREATED, 1, 1 / (4 - t)),
    ),
}


@dataclass(frozen=True)
class Markov:
    effect: float = 1.0  # 0 for a treatment that does nothing
    ties: str = "censoring_first"
    months: int = MONTHS

    def _death(self, marker: Any, treated: Any) -> np.ndarray:
        return expit(-3 + 1.2 * marker - 0.5 * self.effect * treated)

    def _raised(self, marker: Any, treated: Any) -> np.ndarray:
        return expit(-0.5 + 2 * marker - 1.2 * self.effect * treated)

    def _config(self, rng: Generator, people: int) -> dict[str, Any]:
        ids, months = np.arange(people), []
        marker, treated, naive = rng.integers(0, 2, people), np.zeros(people, int), np.ones(people, int)
        for month in range(1, self.months + 1):
            treated = (rng.random(len(ids)) < _usual(marker, treated)).astype(int)
            lost, died = rng.random((2, len(ids))) < [_dropout(marker), self._death(marker, treated)]
            status = np.where(lost & ~(died & (self.ties == "event_first")), "lost", np.where(died, "died", "followed"))
            columns = {"id": ids, "marker": marker, "treated": treated, "naive": naive, "status": status}
            months.append(pa.table(columns | {"month": np.full(len(ids), month)}))
            ids, marker, treated, naive = (own[~lost & ~died] for own in (ids, marker, treated, naive * (1 - treated)))
            marker = (rng.random(len(ids)) < self._raised(marker, treated)).astype(int)
        followup = {"source": pa.concat_tables(months), "id": "id", "interval": "month", "ties": self.ties}
        return {
            "followup": followup | {"status": "status", "censored": "lost", "event": "died", "other": "followed"},
            "model": {"formula": "marker", "baseline": "1"},
            "treatment": {"column": "treated", "formula": "marker", "baseline": "1"},
        }

    def strategies(self, rng: Generator, people: int = 3000) -> dict[str, Any]:
        config = self._config(rng, people)
        return config | {
            "history": {"was_treated": "lag(treated, 1, 0) OVER past"},
            "treatment": config["treatment"] | {"assigned": "every_interval"},
            "strategies": {name: sql for name, (sql, _) in STRATEGIES.items()},
            "outcome": {"formula": "strategy:C(t)"},
        }

    def trials(self, rng: Generator, people: int = 3000) -> dict[str, Any]:
        trials = {"eligible": "naive = 1", "analysis": "per_protocol", "horizon": TRIAL_MONTHS}
        return self._config(rng, people) | {"trials": trials, "outcome": {"formula": "treated * marker * C(t)"}}

    def risk(self, rule: Rule, months: int = MONTHS, raised: float = 0.5) -> float:
        """Had nobody dropped out, where this share starts with the marker raised."""
        alive = np.array([[1 - raised, 0], [raised, 0]])
        for month in range(1, months + 1):
            chance = rule(month) * np.ones((2, 2))
            alive = self._next(np.stack([(alive * own).sum(axis=1) for own in (1 - chance, chance)], axis=1))
        return float(1 - alive.sum())

    def trial_risk(self, arm: int) -> float:
        """Among everybody who starts a trial."""
        naive, starting = np.array([0.5, 0.5]), np.zeros(2)
        for _ in range(self.months):
            starting += naive
            staying = naive * (1 - _usual(MARKER[:, 0], 0)) * (1 - _dropout(MARKER[:, 0]))
            naive = self._next(np.stack([staying, 0 * staying], axis=1))[:, 0]
        return self.risk(lambda t: arm, TRIAL_MONTHS, starting[1] / starting.sum())

    def _next(self, shares: np.ndarray) -> np.ndarray:
        """From the shares by marker and this month's treatment to those who survive it, by their next marker."""
        surviving, raised = shares * (1 - self._death(MARKER, WAS_TREATED)), self._raised(MARKER, WAS_TREATED)
        return np.array([(surviving * own).sum(axis=0) for own in (1 - raised, raised)])
