"""A study's sources, and which of their columns each key of the config reads."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from riskset.config.duration import duration
from riskset.config.quoting import identifier, literal
from riskset.config.schema import Config
from riskset.config.source import Sourced
from riskset.config.study import Dated, Measurements, Records
from riskset.engine.database import Database
from riskset.errors import ConfigError, collecting, suggestion
from riskset.plan.expressions import Checked, Checker
from riskset.plan.history import own_name
from riskset.plan.plan import DatedTable
from riskset.sources import Role, Source, open_source

ROLES_BY_PRECEDENCE: tuple[Role, ...] = ("id", "time", "value", "status")


@dataclass
class Input:
    """A source, and the columns that the study reads from it."""

    name: str
    key: str
    spec: Sourced
    source: Source
    roles: dict[str, Role] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)

    @property
    def table(self) -> str:
        return f"{self.name}_source"

    def find(self, name: str) -> str | None:
        return next((own for own in self.source.columns if own.lower() == name.strip().lower()), None)

    def use(self, name: str, role: Role, key: str) -> str:
        if (own := self.find(name)) is None:
            hint = suggestion(name, self.source.columns) or f" Its columns are {', '.join(self.source.columns[:30])}."
            raise ConfigError(f"{self.key}.{key}: {self.source.label} has no column '{name}'.{hint}")
        self.roles[own] = min(role, self.roles.get(own, role), key=ROLES_BY_PRECEDENCE.index)
        return own

    def expression(self, checker: Checker, text: str, role: Role, key: str) -> Checked:
        """A column's name, or else SQL over the columns."""
        if self.find(text) or text.isidentifier():
            own = self.use(text, role, key)
            return Checked(identifier(own), (own,), frozenset())
        checked = checker.check(text, f"{self.key}.{key}")
        return replace(checked, columns=tuple(self.use(name, "value", key) for name in checked.columns))


def open_inputs(db: Database, config: Config) -> list[Input]:
    """The follow-up, then the measurements, then the records."""
    followup = config.followup
    own = [followup.id, followup.exit, followup.entry, followup.interval, followup.visit, followup.status]
    wanted: list[tuple[str, str, Sourced, Sequence[object]]] = [("followup", "followup", followup, own)]
    for number, table in enumerate(config.measurements):
        wanted.append((f"measurements_{number}", f"measurements[{number}]", table, [table.id, table.time]))
    for number, (name, records) in enumerate(config.records.items()):
        wanted.append((f"records_{number}", f"records.{name}", records, [records.id, records.time]))
    inputs = []
    with collecting() as attempt:
        for name, key, spec, mentions in wanted:
            with attempt():
                words = [word for word in mentions if isinstance(word, str)]
                source = open_source(db, spec, key, words, lock_timeout=config.lock_timeout)
                inputs.append(Input(name, key, spec, source))
    return inputs


def followup_key(own: Input, checker: Checker, key: str, text: object) -> Checked:
    """A time or the status: a column, a constant or an expression."""
    if isinstance(text, float) and own.find(f"{text:g}"):
        text = f"{text:g}"
    if isinstance(text, str) and not own.find(text):
        with suppress(ValueError):
            text = datetime.fromisoformat(text)
    if isinstance(text, str):
        return own.expression(checker, text, "status" if key == "status" else "time", key)
    return Checked(literal(text), (), frozenset())


def dated_table(table: Input, spec: Dated, checker: Checker) -> DatedTable:
    """Its types are known only once it is loaded."""
    person, time = table.use(spec.id, "id", "id"), table.use(spec.time, "time", "time")
    found = DatedTable(table.name, table.key, person, "", time, {})
    if isinstance(spec, Measurements):
        columns = spec.columns or [name for name in table.source.columns if name and name not in (person, time)]
        if not columns:
            raise ConfigError(f"{table.key}: {table.source.label} has no column to carry forward.")
        return replace(found, columns={table.use(name, "value", "columns"): "" for name in columns})
    assert isinstance(spec, Records)
    return replace(
        found,
        columns={own_name(table.use(spec.column, "value", "column"), table.key): ""} if spec.column else {},
        where=spec.where and table.expression(checker, spec.where, "value", "where").sql,
        variable=table.key.removeprefix("records."),
        aggregate=spec.aggregate,
        window=None if spec.window is None else duration(spec.window),
    )
