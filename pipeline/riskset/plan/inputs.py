"""A study's sources, and which of their columns the config reads."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from riskset.config.base import Section
from riskset.config.quoting import column, generated, identifier
from riskset.config.schema import Config
from riskset.config.source import Sourced
from riskset.config.study import Covariates, Dated, Records
from riskset.engine.database import Database
from riskset.errors import ConfigError, collecting, some, suggestion
from riskset.plan.windows import Window
from riskset.sources import Readings, Role, Source, open_source

ROLES_BY_PRECEDENCE: tuple[Role, ...] = ("id", "time", "value", "status")


@dataclass
class Input:
    """A source, and the columns that the study reads from it."""

    name: str
    key: str
    spec: Sourced
    source: Source
    roles: dict[str, Role] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)  # by generated name, once it is loaded
    covariates: list["Input"] = field(default_factory=list)  # tables whose columns count as its own
    entries: dict[str, Records] = field(default_factory=dict)  # of `records`, which share it
    windows: list[Window] = field(default_factory=list)  # that those make, once it is loaded,
    tested: list[str] = field(default_factory=list)  # and the columns that their conditions read

    @property
    def table(self) -> str:
        return f"{self.name}_source"

    @property
    def used(self) -> str:
        """The relation with the rows that the study uses."""
        return f"{self.name}_picked" if self.entries else self.table

    @property
    def kind(self) -> str:
        """SQL for all that decides which windows take a record."""
        fields = [f"{identifier(name)} := {identifier(name)}::{self.types[name]}" for name in self.tested]
        return f"struct_pack({', '.join(fields) or 'alike := TRUE'})"

    @property
    def id(self) -> str:
        """The column that says whose a row is, in a table other than the follow-up."""
        assert isinstance(self.spec, Covariates | Dated)
        return self.spec.id

    @property
    def columns(self) -> list[str]:
        listed = self.spec.columns if isinstance(self.spec, Covariates) else None
        return [*(listed or self.source.columns), *(name for table in self.covariates for name in table.columns)]

    def find(self, name: str) -> str | None:
        return _spelling(name, self.columns)

    def require(self, name: str, key: str) -> str:
        """Its spelling in the source itself."""
        if (own := _spelling(name, self.source.columns)) is None:
            known = [*self.source.columns, *(one for table in self.covariates for one in table.columns)]
            raise ConfigError(f"{self.key}.{key}: {self.source.label} has no column '{name}'.{nearest(name, known)}")
        return own

    def use(self, name: str, role: Role, key: str) -> str:
        """Notes that a column is read, from every table that has it, and gives its own spelling."""
        holders = [table for table in self.covariates if table.find(name) and table.id.lower() != name.lower()]
        own = _spelling(name, self.source.columns) if holders else self.require(name, key)
        spellings = [table.use(name, role, "columns") for table in holders]
        if own is not None:
            self.roles[own] = min(role, self.roles.get(own, role), key=ROLES_BY_PRECEDENCE.index)
        return own or spellings[0]

    def load(self, table: str, readings: Readings | None = None, numbered: str | None = None) -> None:
        """Creates `table`, with the columns that are read under their generated names."""
        types = self.source.load(f"{self.name}_loaded", self.roles, readings, numbered=numbered)
        self.types = {generated(name): kind for name, kind in types.items()}
        columns = {generated(name): identifier(name) for name in types}
        self.source.db.run("1_sources/named", name=table, columns=columns, loaded=f"{self.name}_loaded")

    def id_as(self, kind: str) -> str:
        """SQL for its id in the type of the follow-up's, so that 7 matches '7' and not '007'."""
        own, cast = column(self.id), f"TRY_CAST({column(self.id)} AS {kind})"
        is_same = self.types[generated(self.id)] == kind
        return own if is_same else f"CASE WHEN {cast}::VARCHAR = {own}::VARCHAR THEN {cast} END"


def nearest(name: str, columns: Sequence[str]) -> str:
    return suggestion(name, columns) or f" The columns are {some(columns, 30)}."


def _spelling(name: str, columns: Sequence[str]) -> str | None:
    return next((own for own in columns if own.lower() == name.strip().lower()), None)


def _by_source(records: dict[str, Records]) -> list[dict[str, Records]]:
    """Entries share a read if they differ in nothing but the records that they pick and how they sum them up."""
    groups: dict[Hashable, dict[str, Records]] = {}
    for name, entry in records.items():
        reading = [getattr(entry, key) for key in Dated.model_fields if key != "where"]
        groups.setdefault(_identity(reading), {})[name] = entry
    return list(groups.values())


def _identity(value: object) -> Hashable:
    """A frame is the same only as itself."""
    if isinstance(value, Section | dict):
        return tuple((key, _identity(own)) for key, own in dict(value).items())
    if isinstance(value, list):
        return tuple(map(_identity, value))
    return value if isinstance(value, str | Path | None) else id(value)


def open_inputs(db: Database, config: Config) -> list[Input]:
    """The follow-up, which holds the covariates, then the measurements and the records."""

    def opened(name: str, key: str, spec: Sourced, *mentions: object, **more: Any) -> None:
        with attempt():
            words = [word for word in mentions if isinstance(word, str)]
            source = open_source(db, spec, key, words, lock_timeout=config.lock_timeout)
            inputs.append(Input(name, key, spec, source, **more))

    own = config.followup
    inputs: list[Input] = []
    with collecting() as attempt:
        opened("followup", "followup", own, own.id, own.exit, own.entry, own.interval, own.visit, own.status)
        for number, table in enumerate(config.measurements):
            opened(f"measurements_{number}", f"measurements[{number}]", table, table.id, table.time)
        for number, entries in enumerate(_by_source(config.records)):
            name, first = next(iter(entries.items()))
            is_shared = all(entry.where == first.where for entry in entries.values())
            spec = first if is_shared else first.model_copy(update={"where": None})
            opened(f"records_{number}", f"records.{name}", spec, spec.id, spec.time, entries=entries)
        dated = len(inputs)
        for number, people in enumerate(config.covariates):
            opened(f"covariates_{number}", f"covariates[{number}]", people, people.id)
    inputs[0].covariates = inputs[dated:]
    return inputs[:dated]
