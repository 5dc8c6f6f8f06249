"""Which names a history, a rule or a formula may read, and what each of them means."""

import re
from collections.abc import Iterable, Iterator, Mapping

from riskset.config.analysis import Cause
from riskset.config.quoting import identifier
from riskset.config.schema import Config
from riskset.errors import ConfigError, collecting, suggestion
from riskset.plan.expressions import Checker
from riskset.plan.models import INTERVALS, ModelPlan
from riskset.plan.plan import DatedTable, History, HistoryEntry

RESULT_COLUMNS = ("id", "t", "censored")
OUR_COLUMNS = re.compile(
    r"_(id|cluster|weight|origin|entry|exit|end|status|outcome|as_of|open|skipped|stated_\w+|visit|next|off_schedule"
    r"|t|time|time_.*|row|stop|stop_t|first_t|last_t|next_t|exit_t|momentary|exposure|observed|continues|incomplete"
    r"|rule_\d+|eligible_.*|person|unit|key|count|v\d+|odds_\d+|length|staying|stabiliser|event|level|cause|group)"
)


class Names:
    """Resolves names in any letter case, and notes which of the follow-up's columns are read."""

    def __init__(self, checker: Checker, followup: Iterable[str], future: Mapping[str, str], dates: bool) -> None:
        """`future` gives, for each column that exit or status reads, which of them does."""
        self.checker, self.history = checker, History()
        self.followup = {name.lower(): name for name in followup}
        self.future = {name.lower(): reader for name, reader in future.items()}
        self.builtins = ["interval_start", *(["interval_start_date"] if dates else [])]
        self.defined: dict[str, str] = {}
        self.measured: dict[str, str] = {}
        self.read: dict[str, None] = {}

    def define(self, name: str, key: str, *, measured: bool = False) -> None:
        """A measured column or a record hides a follow-up column of its name."""
        if name.lower() in self.defined:
            raise ConfigError(f"{key}: '{name}' is defined twice among measurements and records. Rename one.")
        self._define(shown_name(name, key))
        if measured:
            self.measured[name.lower()] = name

    def resolve(self, name: str, key: str) -> str:
        lower = name.strip().lower()
        if lower == "t":
            self.mention_t(name, key)
            self.history.moves = True
            return "t"
        if lower in self.defined:
            return self._as_written(name, self.defined[lower]) if lower in self.measured else self.defined[lower]
        if lower in self.future:
            raise ConfigError(
                f"{key}: '{name}' is read by followup.{self.future[lower]}, so it is not known at an interval's start. "
                "Remove it."
            )
        if lower in self.followup:
            self.read[own_name(self.followup[lower], key)] = None
            return self._as_written(name, self.followup[lower])
        if lower in self.builtins:
            self.history.builtins.add(lower)
        elif lower.endswith("_age") and lower[:-4] in self.measured:
            self.history.ages[lower] = self.measured[lower[:-4]]
        else:
            known = [*self.defined.values(), *self.followup.values()]
            listed = f" The columns are {', '.join(known[:30])}."
            raise ConfigError(f"{key}: there is no column '{name}'.{suggestion(name, known) or listed}")
        self.history.moves = True
        self._define(lower)
        return lower

    def mention_t(self, spelling: str, key: str) -> None:
        """t is the interval's number, even where the follow-up has some other column of that name."""
        if spelling == self.followup.get("t") == "T":
            raise ConfigError(
                f"{key}: T, like t, means the interval's number here. To use the column T, rename it in a query."
            )
        self.history.hides_t |= "t" in self.followup

    def _as_written(self, name: str, own: str) -> str:
        """DuckDB ignores the case of ASCII letters only."""
        if name.strip().encode().lower() == own.encode().lower():
            return own
        self.history.aliases[name] = own
        return name

    def add(self, name: str, expression: str, key: str, *, condition: bool = False) -> list[str]:
        """An entry of the history, which may replace a column of its name. Returns the columns that it reads."""
        try:
            checked = self.checker.check(expression, key, past=True)
            columns = [self.resolve(column, key) for column in checked.columns]
        except ConfigError:
            self._define(name)  # so that what reads it does not fail too
            raise
        steps, lower, reads = self.history.steps, name.lower(), set(map(str.lower, columns))
        self.history.reads |= reads
        if not steps or (reads | {lower}) & {entry.name.lower() for entry in steps[-1]}:
            steps.append([])
        replaces = lower in self.defined or self.followup.get(lower) in self.read
        steps[-1].append(HistoryEntry(name, key, checked.sql + "::BOOLEAN" * condition, replaces))
        self.history.moves |= bool(checked.windows)
        self.history.lags |= "lag" in checked.windows
        self._define(name)
        return columns

    def _define(self, name: str) -> None:
        self.defined[name.lower()] = name
        self.history.varying.add(name.lower())


def resolve_history(
    config: Config, names: Names, models: list[ModelPlan], dated: list[DatedTable], person: str
) -> list[str]:
    """Returns the columns that `risk_set` shows."""
    with collecting() as attempt:
        for table in dated:
            for name in [table.variable] if table.variable else table.columns:
                with attempt():
                    names.define(name, table.key, measured=not table.variable)
            names.history.moves |= table.aggregate == "since_last"
        for name, expression in config.history.items():
            with attempt():
                names.add(shown_name(name, f"history.{name}"), expression, f"history.{name}")
        shown = list(names.defined.values())
        for name, key in _columns_read(config, models):
            with attempt():
                if (own := names.resolve(name, key)) == person and own.lower() not in names.defined:
                    raise ConfigError(f"{key}: '{name}' is the person's id, which cannot be a covariate. Remove it.")
                shown.append(shown_name(own, key))
        for model in models:
            names.history.moves |= any(factor.uses_t for factor in model.covariates)
            for factor in (factor for factor in model.factors if factor.uses_t and factor is not INTERVALS):
                with attempt():
                    names.mention_t("T" if identifier("T") in factor.sql else "t", model.key)
            if model.parent:
                continue
            if model.eligible and model.settings.eligible:
                with attempt():
                    read = names.add(model.eligible, model.settings.eligible, f"{model.key}.eligible", condition=True)
                    shown += [name for name in read if name.lower() not in RESULT_COLUMNS]
            if isinstance(model.settings, Cause) and model.settings.rule:
                with attempt():
                    names.add(f"_rule_{model.cause}", model.settings.rule, f"{model.key}.rule", condition=True)
    return list(dict.fromkeys(shown))


def _columns_read(config: Config, models: list[ModelPlan]) -> Iterator[tuple[str, str]]:
    for model in models:
        yield from ((name, model.key if model.parent else f"{model.key}.formula") for name in model.columns)
    yield from ((name, "diagnostics.groups") for name in config.diagnostics.groups or ())
    if weights := config.weights:
        yield from ((name, "weights.balance") for name in weights.balance)
        yield from [(weights.by, "weights.by")] if weights.by else []


def own_name(name: str, key: str) -> str:
    if OUR_COLUMNS.fullmatch(name.lower()):
        raise ConfigError(f"{key}: riskset uses the name '{name}' itself. Rename the column, in a query if need be.")
    return name


def shown_name(name: str, key: str) -> str:
    if not name.strip() or "\0" in name:
        raise ConfigError(f"{key}: a column needs a name.")
    if name.lower() in RESULT_COLUMNS:
        raise ConfigError(
            f"{key}: risk_set has a column '{name}' of its own. Use another name, through history or a query."
        )
    return own_name(name, key)
