"""What the report may read of a run: its summary tables, never those with a row per person."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeVar

from riskset.config.schema import Config, TimeUnit, as_time_unit
from riskset.config.validation import validate
from riskset.engine.database import Row
from riskset.plan.grid import Grid
from riskset.report.clock import Clock
from riskset.store.reading import StoredResults, model_among

# What one plot has room for.
MOST_LINES, MOST_EVENTS, MOST_GROUPS = 36, 6, 8

Item = TypeVar("Item")
Unit = str | dict[str, Any] | None


class Stored:
    """A run's tables, each read once, and the names that the report gives to what they hold."""

    def __init__(self, results: StoredResults, time_unit: Unit = None) -> None:
        self.results, self._names = results, set(results.tables)
        self._read: dict[str, list[Row]] = {}
        self._indexes: dict[tuple[str, ...], dict[tuple[Any, ...], list[Row]]] = {}
        self._unit = validate(TimeUnit, as_time_unit(time_unit)) if time_unit else None

    def rows(self, table: str, **equal: Any) -> list[Row]:
        """The rows with the given values; none if the run did not make the table."""
        if table not in self._read:
            self._read[table] = self.results.rows(table) if table in self._names else []
        if (index := (table, *equal)) not in self._indexes:
            self._indexes[index] = defaultdict(list)
            for row in self._read[table]:
                self._indexes[index][tuple(map(row.get, equal))].append(row)
        return self._indexes[index][tuple(equal.values())]

    def over_time(self, table: str, **equal: Any) -> list[Row]:
        return sorted(self.rows(table, **equal), key=itemgetter("t"))

    def condensed(self, table: str) -> list[Row]:
        """A table that can be long, as its script in sql/report sums it up."""
        with self.results.connect() as db:
            return db.rows(f"report/{table}") if table in self._names else []

    def reported(self, table: str) -> list[Row]:
        """Its rows at the times to report. Where none is marked, as in format version 1, each curve's last."""
        rows = self.over_time(table)
        lasts = {(row["event"], row.get("level")): row for row in rows}
        return [row for row in rows if row.get("reported")] or list(lasts.values())

    @cached_property
    def run(self) -> Row:
        return self.results.last_run

    @cached_property
    def config(self) -> Config:
        return Config.model_validate(json.loads(self.run["config"]))

    @cached_property
    def cohort(self) -> Row:
        return self.rows("cohort")[0]

    @cached_property
    def clock(self) -> Clock:
        """Of a person's own follow-up. The curve may go on into an interval in which nobody could be censored."""
        t = [row["t"] for row in self.rows("intervals") + self.rows("survival")]
        unit = self._unit or self.config.time_unit
        return Clock.of(self.config, min(t), max(t), bool(self.cohort["time_unit"]), unit)

    @cached_property
    def outcome_clock(self) -> Clock:
        if not self.config.trials:
            return self.clock
        last = max(row["t"] for row in self.rows("adherence") if row["following"])
        # Between breaks, trials that start in different intervals reach different times.
        own = Clock(Grid.of(None), 1, last, "intervals") if self.clock.grid.breaks else self.clock
        return replace(own, first=1, last=last, since=" since the trial\N{RIGHT SINGLE QUOTATION MARK}s start")

    @cached_property
    def fits(self) -> dict[str, Row]:
        return {fit["model"]: fit for fit in self.rows("model_fit") if fit["role"] != "numerator"}

    def models(self, role: str) -> list[str]:
        """Those of treatment or of the outcome that estimate anything."""
        return [name for name, fit in self.fits.items() if fit["role"] == role and fit["n_parameters"]]

    @cached_property
    def censoring(self) -> list[str]:
        return list(self.config.named_models)

    def model_named(self, name: str | None) -> str:
        return model_among(list(self.fits), name)

    @cached_property
    def levels(self) -> dict[str, str]:
        """The label of each strategy, arm or group."""
        rows, config = self.rows("survival_by_group") or self.rows("adherence"), self.config
        column = None if config.strategies else config.compared
        always = " throughout" * bool(column and config.treatment_changes and not config.trials)
        return {level: named(column, level) + always for level in grouped(rows, "level")}

    @cached_property
    def events(self) -> dict[str, str]:
        """The label of each outcome event. A status that is SQL is not quoted, since it could list ids."""
        status = (self.config.followup.status or "").strip()
        rows = self.rows("survival") or self.rows("standardized")
        return {event: named(status if status.isidentifier() else "status", event) for event in grouped(rows, "event")}

    @property
    def is_weighted(self) -> bool:
        """Whether any fitted weight can differ from 1."""
        return bool(self.cohort["censored"] or self.models("treatment"))

    @property
    def unweighted(self) -> str:
        """What to call an estimate without the fitted weights."""
        return "Sampling weights only" if self.config.followup.sampling_weight else "Unweighted"

    @property
    def weighted(self) -> str:
        return "Fully weighted" if self.config.followup.sampling_weight else "Weighted"

    @property
    def uses_t(self) -> bool:
        """Whether limits use Student's t. Format version 1, whose fits have no `ties`, never did."""
        return bool(self.config.followup.cluster) and "ties" in self.rows("model_fit")[0]

    def has_limits(self, table: str) -> bool:
        return any(row["conf_low"] is not None for row in self.rows(table))

    def events_first(self, model: str) -> bool:
        return self.fits[model].get("ties", self.config.followup.ties) == "event_first"

    def ratio_name(self, model: str) -> str:
        return "Odds ratio" if self.fits[model]["link"] == "logit" else "Hazard ratio"

    def leading_terms(self, model: str) -> list[Row]:
        """The covariates that fit on a page: all of them, or those farthest from 0 in standard errors."""
        covariates = [row for row in self.rows("model_coefficients", model=model) if row["role"] != "baseline"]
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


def named(column: str | None, value: str) -> str:
    """A word speaks for itself, but a code needs its column."""
    is_code = value.lower() in ("true", "false", "yes", "no", "y", "n") or not any(map(str.isalpha, value))
    return f"{column} = {value}" if column and is_code else value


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
    length = -(-len(rows) // most) or 1
    return [rows[start : start + length] for start in range(0, len(rows), length)]


def spread(rows: Sequence[Row], most: int) -> list[Row]:
    """At most `most` rows at even steps, the last among them."""
    return [run[-1] for run in pooled(rows, most)]
