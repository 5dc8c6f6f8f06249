"""What the report may read of a run: its summary tables, never those with a row per person."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeVar

from riskset.config.schema import Config
from riskset.engine.database import Row
from riskset.store.reading import StoredResults, model_among

# What one plot has room for.
MOST_LINES, MOST_EVENTS, MOST_GROUPS = 36, 6, 8

Item = TypeVar("Item")


class Stored:
    """A run's tables, each read once."""

    def __init__(self, results: StoredResults) -> None:
        self._results, self._names = results, set(results.tables)
        self._read: dict[str, list[Row]] = {}

    def rows(self, table: str, **equal: Any) -> list[Row]:
        """The rows with the given values; none if the run did not make the table."""
        if table not in self._read:
            self._read[table] = self._results.rows(table) if table in self._names else []
        return [row for row in self._read[table] if all(row[column] == value for column, value in equal.items())]

    @cached_property
    def run(self) -> Row:
        return self._results.last_run

    @cached_property
    def config(self) -> Config:
        return Config.model_validate(json.loads(self.run["config"]))

    @cached_property
    def cohort(self) -> Row:
        return self.rows("cohort")[0]

    @cached_property
    def fits(self) -> dict[str, Row]:
        """The fit of each model or cause in the config's order, numerators apart."""
        return {name: self.rows("model_fit", model=name)[0] for name in self.config.named_models}

    def model_named(self, name: str | None) -> str:
        return model_among(list(self.fits), name)

    @cached_property
    def spans(self) -> dict[int, tuple[float, float]]:
        """Where each interval starts and ends on the time axis, which counts intervals for person-period rows."""
        spans = {row["t"]: (row["interval_start"], row["interval_end"]) for row in self.rows("intervals")}
        # The curve may go on into an interval in which nobody could be censored.
        for row in self.rows("survival"):
            spans.setdefault(row["t"], (row["interval_end"], row["interval_end"]))
        numbered = self.config.followup.layout == "periods"
        return {t: (t - 1, t) if numbered else spans[t] for t in sorted(spans)}

    def span(self, first_t: int, last_t: int) -> tuple[float, float]:
        """From the start of one interval to the end of another, less the ends at which nobody was at risk."""
        if first_t in self.spans and last_t in self.spans:
            return self.spans[first_t][0], self.spans[last_t][1]
        within = [span for t, span in self.spans.items() if first_t <= t <= last_t]
        return (within[0][0], within[-1][1]) if within else (math.nan, math.nan)

    @cached_property
    def has_limits(self) -> bool:
        return any(row["conf_low"] is not None for row in self.rows("survival"))

    def reported(self, table: str) -> list[Row]:
        """Its rows at the times to report, by event. Format version 1 marks none, so there each curve's last."""
        rows = sorted(self.rows(table), key=lambda row: row["t"])
        curves = grouped(rows, "event", "level").values()
        return sorted(
            [row for row in rows if row.get("reported")] or [own[-1] for own in curves], key=itemgetter("event")
        )

    def events_first(self, model: str) -> bool:
        return self.fits[model].get("ties", self.config.followup.ties) == "event_first"

    def ratio_name(self, model: str) -> str:
        return "Odds ratio" if self.fits[model]["link"] == "logit" else "Hazard ratio"

    def leading_terms(self, model: str) -> list[Row]:
        """The covariates that fit on a page: all of them, or those farthest from 0 in standard errors."""
        covariates = self.rows("model_coefficients", model=model, role="covariate")
        return largest(covariates, lambda row: abs(row["statistic"] or 0), MOST_LINES)

    def leading_tests(self, model: str) -> list[Row]:
        """The joint tests that say more than one coefficient's test does, as many as fit on a page."""
        tests = [
            test
            for test in self.rows("model_term_tests", model=model)
            if test["df"] > 1 or test["hypothesis"] != "no_effect"
        ]
        return largest(tests, lambda test: -(test["p_value"] or 0), MOST_LINES)

    def at_limits(self, model: str) -> bool:
        estimates = (row["estimate"] for row in self.rows("model_coefficients", model=model))
        return any(estimate is not None and math.isinf(estimate) for estimate in estimates)

    def mean_balance(self) -> list[Row]:
        """Summed up in SQL, since `balance` has a row for every interval and level."""
        if "balance" not in self._names:
            return []
        with self._results.connect() as db:
            return db.rows("report/balance")

    @property
    def time_label(self) -> str:
        if self.config.followup.layout == "periods":
            return "End of interval"
        return f"{(self.cohort['time_unit'] or 'time').capitalize()} since origin"


def grouped(rows: Iterable[Row], *columns: str) -> dict[Any, list[Row]]:
    """Rows by their value of one column, or their tuple of several, in order of appearance."""
    groups = defaultdict(list)
    for row in rows:
        key = tuple(row[column] for column in columns)
        groups[key if len(columns) > 1 else key[0]].append(row)
    return dict(groups)


def largest(items: Sequence[Item], size: Callable[[Item], float], most: int) -> list[Item]:
    """The `most` largest items, in their own order."""
    kept = sorted(range(len(items)), key=lambda index: -size(items[index]))[:most]
    return [items[index] for index in sorted(kept)]


def pooled(rows: Sequence[Row], most: int) -> list[Sequence[Row]]:
    """At most `most` runs of consecutive rows, equally long but for the last."""
    length = -(-len(rows) // most)
    return [rows[start : start + length] for start in range(0, len(rows), length)]


def spread(rows: Sequence[Row], most: int) -> list[Row]:
    """At most `most` rows at even steps, the last among them."""
    return [run[-1] for run in pooled(rows, most)]
