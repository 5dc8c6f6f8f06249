"""A simulated study, and the draws that all share. Whatever changes over time is a matrix of intervals by people."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from riskset.simulation import Format

Table = dict[str, Any]  # NumPy or Arrow arrays, by column name


@dataclass(frozen=True)
class Study:
    draw: Callable[[Generator, np.ndarray], dict[str, Table]]  # the tables of the people with these ids
    truth: Mapping[str, Any]  # coefficients by term; where the config has causes, by cause and then term
    people: int
    format: Format


@dataclass(frozen=True)
class Exits:
    interval: np.ndarray
    censored: np.ndarray
    died: np.ndarray

    def status(self, censored: str, died: str, other: str) -> pa.Array:
        return text(self.censored + 2 * self.died, [other, censored, died])

    def days(self, rng: Generator, breaks: np.ndarray) -> np.ndarray:
        """Any day of the last interval, or its end for those who complete. `breaks` may differ by person."""
        people = np.arange(len(self.interval))
        breaks = np.broadcast_to(breaks.reshape(len(breaks), -1), (len(breaks), len(people)))
        start, end = breaks[self.interval - 1, people], breaks[self.interval, people]
        return np.where(self.censored | self.died, rng.integers(start, end) + 1, end)


def first_success(rng: Generator, intercepts: np.ndarray, predictor: np.ndarray) -> np.ndarray:
    """The first interval, from 1, in which a logistic hazard strikes; one past the last if it never does."""
    people = predictor.shape[-1]
    odds = np.broadcast_to(np.exp(predictor), (len(intercepts), people))
    threshold, first = rng.random(people), np.ones(people, dtype=np.int32)
    for baseline_odds, own_odds in zip(np.exp(intercepts), odds, strict=True):
        threshold *= 1 + baseline_odds * own_odds
        first += threshold < 1
    return first


def exits(censoring: np.ndarray, death: np.ndarray, last: int | np.ndarray) -> Exits:
    """Whichever interval comes first. Censoring wins a tie, so that its hazard is exactly the stated one."""
    interval = np.minimum(np.minimum(censoring, death), last)
    censored = censoring == interval
    return Exits(interval, censored, (death == interval) & ~censored)


def predictor(coefficients: Mapping[str, float], columns: Table) -> np.ndarray:
    return np.asarray(sum(value * columns[term] for term, value in coefficients.items()))


def interval_terms(intercepts: np.ndarray) -> dict[str, float]:
    return {f"t[{t}]": float(value) for t, value in enumerate(intercepts, start=1)}


def text(codes: np.ndarray, levels: Sequence[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int16), list(levels))


def categories(rng: Generator, people: int, shares: Mapping[str, Mapping[str, float]]) -> tuple[Table, Table]:
    """Text columns with the given share of each level, and their indicators under the model's term names."""
    columns: Table = {}
    indicators: Table = {}
    for name, levels in shares.items():
        codes = rng.choice(len(levels), people, p=list(levels.values()))
        columns[name] = text(codes, list(levels))
        indicators |= {f"{name}[{level}]": codes == code for code, level in enumerate(levels)}
    return columns, indicators


def visit_days(rng: Generator, breaks: np.ndarray, people: int) -> np.ndarray:
    """For each interval, a day after the start of the one before and up to its own start; day 0 for the first."""
    breaks = breaks.reshape(len(breaks), -1)
    later = rng.integers(breaks[:-2], breaks[1:-1], (len(breaks) - 2, people)) + 1
    return np.vstack([np.zeros(people, dtype=later.dtype), later])


def wandering(rng: Generator, measured: np.ndarray, step: float) -> np.ndarray:
    """A value that starts standard normal and moves only when measured, and so is carried forward in between."""
    steps = np.zeros(measured.shape)
    steps[measured] = rng.normal(0, step, measured.sum())
    steps[0] = rng.normal(size=measured.shape[1])
    return steps.cumsum(axis=0, out=steps)


def rows_where(kept: np.ndarray, columns: Table) -> Table:
    """A row for each kept interval and person, in order of person."""
    person, interval = np.nonzero(kept.T)

    def picked(column: np.ndarray | pa.Array) -> np.ndarray | pa.Array:
        if isinstance(column, pa.Array):  # text, which never changes within a person
            return column.take(person)
        return np.broadcast_to(column, kept.shape)[interval, person]

    return {name: picked(column) for name, column in columns.items()}


def period_rows(ended: Exits, intervals: int, columns: Table) -> Table:
    """Person-period rows, with a `month` and the `status` at its end."""
    month = np.arange(1, intervals + 1)[:, None]
    status = (month == ended.interval) * (ended.censored + 2 * ended.died)
    rows = rows_where(month <= ended.interval, {**columns, "month": month, "status": status})
    return rows | {"status": text(rows["status"], ["followed", "lost", "died"])}
