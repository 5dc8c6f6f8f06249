"""Which names a history, a rule or a formula may read, and what each of them means."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from riskset.config.analysis import Cause
from riskset.config.quoting import column, generated, identifier
from riskset.config.schema import Config
from riskset.errors import ConfigError, collecting, some
from riskset.plan.expressions import Checker
from riskset.plan.families import families_of
from riskset.plan.inputs import nearest
from riskset.plan.models import ModelPlan

START = "boundary(first_t - 1, origin)"
LONGEST_DELAY = 1_000_000  # more than any study has intervals
BUILT_IN = {"interval_start": (START, "DOUBLE"), "interval_start_date": (f"moment_at({START}, origin)", "TIMESTAMP")}


@dataclass(frozen=True)
class Entry:
    """A column that is worked out for each interval. Ours come with their type, and users' are bound to find it."""

    column: str
    key: str
    sql: str
    reads: frozenset[str] = frozenset()
    type: str | None = None
    present: frozenset[str] = frozenset()  # what it reads other than through lag
    delay: float = 0  # the rows for which it may go on changing after what it reads has changed


@dataclass
class History:
    entries: list[Entry] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # by a name's generated name: the column that now holds it
    aged: set[str] = field(default_factory=set)  # measured columns whose age is read
    moves: bool = False  # whether anything changes from one interval to the next by itself
    lags: bool = False

    @property
    def steps(self) -> list[dict[str, str]]:
        """The entries' SQL, in groups within which none reads another."""
        steps: list[dict[str, str]] = []
        for entry in self.entries:
            if not steps or entry.reads & steps[-1].keys():
                steps.append({})
            steps[-1][entry.column] = entry.sql
        return steps

    @property
    def delay(self) -> float:
        """The rows for which any entry may go on changing after an input has. The offsets of lags of lags add up."""
        delays: dict[str, float] = {}
        for entry in self.entries:
            delays[entry.column] = entry.delay + max((delays.get(name, 0) for name in entry.reads), default=0)
        return max(delays.values(), default=0)

    def closure(self, columns: set[str], now: bool = False) -> set[str]:
        """These and all the columns that they are made of, or those whose value `now` they are made of."""
        found = set(columns)
        for entry in reversed(self.entries):
            found |= (entry.present if now else entry.reads) if entry.column in found else set()
        return found

    def types(self, checker: Checker, given: Mapping[str, str]) -> dict[str, str]:
        """Of the `given` columns and every entry, so that an entry's errors come before the heavy work."""
        types = {"first_t": "INTEGER", **given}
        for entry in self.entries:
            read = {name: types[name] for name in entry.reads} if not entry.type else {}
            types[entry.column] = entry.type or checker.types_of({entry.key: entry.sql}, read)[entry.key]
        return types


class Bound(NamedTuple):
    """Users' SQL on the history's columns."""

    sql: str
    columns: dict[str, str]  # that each of its names stands for
    present: frozenset[str]  # those that it reads other than through lag
    delay: float = 0

    def entry(self, column: str, key: str, kind: str | None = None) -> Entry:
        return Entry(column, key, self.sql, frozenset(self.columns.values()), kind, self.present, self.delay)


class Names:
    """Resolves names in any letter case, and notes which of the follow-up's columns are read."""

    def __init__(self, checker: Checker, config: Config, followup: Iterable[str], future: Mapping[str, str]) -> None:
        """`future` gives, for each column that exit or status reads, which of them does."""
        self.checker, self.config, self.history = checker, config, History()
        self.followup = {generated(name): name for name in followup}
        self.future = {generated(name): reader for name, reader in future.items()}
        self.defined: dict[str, str] = {}  # each generated name's own spelling
        self.measured: set[str] = set()
        self.read: dict[str, None] = {}
        self.compared: list[tuple[str, str | float]] = []

    def define(self, name: str, key: str, *, measured: bool = False) -> None:
        """A measured column or a record hides a follow-up column of its name."""
        if generated(name) in self.defined:
            raise ConfigError(f"{key}: '{name}' is defined twice among measurements and records. Rename one.")
        self.defined[generated(name)], self.history.columns[generated(name)] = name, generated(name)
        self.measured |= {generated(name)} if measured else set()

    def derive(self, name: str, key: str, sql: str | Bound, reads: Iterable[str] = (), kind: str | None = None) -> None:
        """An entry of the history. From here on it stands for any column of its name."""
        is_taken = generated(name) in self.history.columns.keys() | self.followup.keys()
        own = generated(name, f"x{len(self.history.entries) + 1}" if is_taken else "x")
        bound = sql if isinstance(sql, Bound) else Bound(sql, {column: column for column in reads}, frozenset(reads))
        self.history.entries.append(bound.entry(own, key, kind))
        self.defined[generated(name)], self.history.columns[generated(name)] = name, own

    def resolve(self, name: str, key: str) -> str:
        """The column that holds it."""
        own, lower = generated(name), name.strip().lower()
        if lower == "t":
            self.mention_t(key)
            self.history.moves = True
            return "first_t"
        if own in self.defined:
            return self.history.columns[own]
        if own in self.future:
            raise ConfigError(
                f"{key}: '{name}' is read by followup.{self.future[own]}, so it is not known at an interval's start. "
                "Remove it."
            )
        if own in self.followup:
            self.read[self.followup[own]] = None
            return own
        if lower == "interval_start" or (lower in BUILT_IN and self.config.followup.origin is not None):
            self.derive(lower, key, BUILT_IN[lower][0], kind=BUILT_IN[lower][1])
        elif own.endswith("_age") and own[:-4] in self.measured:
            self.history.aged.add(own[:-4])
            self.derive(lower, key, f"{START} - {column(lower[:-4], 'at')}", kind="DOUBLE")
        elif names := families_of(self.config).get(lower):
            raise ConfigError(
                f"{key}: '{name}' stands for {some(names)}, but only as a term of a formula. Name one of them."
            )
        else:
            known = [*self.defined.values(), *self.followup.values()]
            raise ConfigError(f"{key}: there is no column '{name}'.{nearest(name, known)}")
        self.history.moves = True
        return self.history.columns[own]

    def spelling(self, name: str) -> str:
        return self.defined.get(generated(name)) or self.followup[generated(name)]

    def mention_t(self, key: str) -> None:
        own = self.defined.get(generated("t")) or self.followup.get(generated("t"))
        if own and self.config.t_means is None:
            raise ConfigError(
                f"{key}: t could be the interval's number or your column '{own}'. For the interval's number, set "
                "t_means: interval; for the column, rename it in a query."
            )

    def bound(self, text: str, key: str) -> Bound:
        checked = self.checker.check(text, key, past=True)
        columns = {name: self.resolve(name, key) for name in checked.columns}
        delay = max((delay for _, delay in checked.windows), default=0)
        self.history.moves |= delay > LONGEST_DELAY
        self.history.lags |= any(name == "lag" for name, _ in checked.windows)
        self.compared += checked.compared
        sql = checked.reading(lambda name: identifier(columns[name]))
        return Bound(sql, columns, frozenset(columns[name] for name in checked.present), delay)

    def expression(self, own: str, text: str, key: str, kind: str = "BOOLEAN") -> list[str]:
        """Adds the column `own`, and returns the names that it reads."""
        bound = self.bound(text, key)
        self.history.entries.append(bound._replace(sql=f"{bound.sql}::{kind}").entry(own, key))
        return [name for name, held in bound.columns.items() if held != "first_t"]


def define_history(config: Config, names: Names) -> None:
    """Adds the config's history to the measurements and records."""
    with collecting() as attempt:
        for name, text in config.history.items():
            bound, key = Bound("NULL", {}, frozenset()), f"history.{name}"
            with attempt():
                bound = names.bound(text, key)
            with attempt():
                names.derive(own_name(name, key), key, bound)


def resolve_models(config: Config, names: Names, models: list[ModelPlan], person: str) -> list[str]:
    """Returns the names of the study's columns that the spells hold."""
    with collecting() as attempt:
        shown = list(names.defined.values())
        for name, key in _columns_read(config, models):
            with attempt():
                if names.resolve(name, key) == generated(person) and generated(name) not in names.defined:
                    raise ConfigError(f"{key}: '{name}' is the person's id, which cannot be a covariate. Remove it.")
                shown.append(names.spelling(own_name(name, key)))
        for model in models:
            names.history.moves |= any(factor.uses_t for factor in model.covariates)
            with attempt():
                if model.formula_uses_t:
                    names.mention_t(model.formula_key)
            with attempt():
                if model.eligible and model.settings.eligible:
                    read = names.expression(model.eligible, model.settings.eligible, f"{model.key}.eligible")
                    shown += [names.spelling(name) for name in read if generated(name) != generated(person)]
            with attempt():
                if model.by_rule and isinstance(model.settings, Cause) and model.role == "cause":
                    names.expression(f"rule_{model.cause}", str(model.settings.rule), f"{model.key}.rule")
    return list({generated(name): name for name in shown}.values())


def _columns_read(config: Config, models: list[ModelPlan]) -> Iterator[tuple[str, str]]:
    for model in models:
        yield from ((name, model.formula_key) for name in model.columns)
    yield from [(config.treatment.column, "treatment.column")] if config.treatment else []
    yield from ((name, "diagnostics.groups") for name in config.diagnostics.groups or ())
    if weights := config.weights:
        yield from ((name, "weights.balance") for name in weights.balance)
        yield from [(weights.by, "weights.by")] if weights.by else []


def own_name(name: str, key: str) -> str:
    if not name.strip() or "\0" in name:
        raise ConfigError(f"{key}: a column needs a name.")
    if name.strip().lower() == "t":
        raise ConfigError(f"{key}: t is the interval's number. Use another name.")
    return name
