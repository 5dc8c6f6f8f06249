"""Where a table comes from, and how its text is to be read."""

import re
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from riskset.config.base import Section
from riskset.config.paths import absolute, matching_files
from riskset.config.query import Query
from riskset.config.validation import validate
from riskset.errors import ConfigError

POSTGRES_SCHEMES = ("postgresql://", "postgres://")


class Relation(Section):
    """A table or a query."""

    database: str | None = Field(default=None, repr=False, description="A DuckDB file, or a postgresql:// address.")
    table: str | None = Field(default=None, description="A table or view of that database: name or schema.name.")
    query: str | None = Field(default=None, description="One SELECT, on that database, on files or on tables.")
    tables: dict[str, "NamedTable"] = Field(
        default={}, description="Sources that the query reads by name, each alone or as {source, date_format, ...}."
    )

    @property
    def is_postgres(self) -> bool:
        return (self.database or "").startswith(POSTGRES_SCHEMES)

    @field_validator("database", mode="before")
    @classmethod
    def _database_from_folder(cls, database: Any, info: ValidationInfo) -> Any:
        if isinstance(database, PathLike | str) and not str(database).startswith(POSTGRES_SCHEMES):
            return str(_local_path(database, info))
        return database

    @field_validator("query")
    @classmethod
    def _files_from_folder(cls, query: str | None, info: ValidationInfo) -> str | None:
        # A database that failed its own check is absent here, and leaves the query's dialect unknown.
        if query is None or "database" not in info.data or (info.data["database"] or "").startswith(POSTGRES_SCHEMES):
            return query
        return Query(query).with_paths_from(_folder(info))

    @model_validator(mode="after")
    def _table_or_query(self) -> Self:
        if (self.table is None) == (self.query is None) or (self.table is not None and self.database is None):
            raise ValueError("give database with either table or query, or a query alone.")
        if self.tables and (self.query is None or self.is_postgres):
            raise ValueError("tables are for a query in DuckDB. To join a PostgreSQL table, name it under tables too.")
        if self.tables and self.query:
            read = {reference.what for reference in Query(self.query).references(self.tables)}
            if unread := [name for name in self.tables if name not in read]:
                raise ValueError(f"the query does not read '{unread[0]}'. Name it after FROM or JOIN, or remove it.")
        return self


def _folder(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder") or Path.cwd())


def _local_path(spelling: str | PathLike[str], info: ValidationInfo) -> Path:
    if not str(spelling).strip():
        raise ValueError("this is empty. Name a file.")
    if re.match(r"[a-z][a-z0-9+]+://|(host|dbname|user)=", str(spelling)):
        raise ValueError(
            "this is an address, not a file. Download a remote file first; "
            "for PostgreSQL, write {database: postgresql://user@host/name, table: ...}."
        )
    return absolute(spelling, _folder(info))


def _checked_source(source: Any, info: ValidationInfo) -> Any:
    if isinstance(source, str | PathLike):
        return _local_path(source, info)
    if isinstance(source, list | tuple) and source and all(isinstance(item, str | PathLike) for item in source):
        return [_local_path(item, info) for item in source]
    if isinstance(source, dict | Relation):
        return Relation.model_validate(source, context=info.context)
    if _is_frame(source):
        return source
    raise ValueError(
        "give a file, a glob, a folder or a list of them; {database, table}; {query}; "
        "or, in Python, a pandas, Polars or Arrow table."
    )


def _is_frame(source: Any) -> bool:
    return hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns") and hasattr(source, "shape")


def _listed(value: Any) -> Any:
    return value if value is None or isinstance(value, list | tuple) else [value]


Origin = Annotated[Any, BeforeValidator(_checked_source, json_schema_input_type=str | list[str] | Relation)]
Texts = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | float | list[str | float])]


class Sourced(Section):
    source: Origin = Field(description="A file, glob, folder or list of them; {database, table}; or {query}.")
    where: str | None = Field(default=None, description="An SQL condition on the source's columns that picks its rows.")
    missing_values: Texts | None = Field(
        default=None, description="Spellings of a missing value. Default: NA, N/A, #N/A, NULL and a dot."
    )
    date_format: str | None = Field(default=None, description="How dates are written, such as '%d/%m/%Y'.")
    time_zone: str | None = Field(
        default=None, description="The calendar of times that have a zone, such as Europe/Berlin. Default: their own."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark, where the numbers leave it open."
    )
    text_columns: Texts = Field(default=[], description="Columns to keep as text, although they hold numbers or dates.")
    delimiter: str | None = Field(
        default=None, min_length=1, max_length=1, description="What separates the cells of a text file."
    )
    encoding: str | None = Field(
        default=None, description="Of a text, SAS, Stata or SPSS file. Default: Unicode or cp1252."
    )
    sheet: str | None = Field(
        default=None, description="The sheet of a workbook. Default: the one that has the columns."
    )

    @field_validator("date_format")
    @classmethod
    def _names_a_day(cls, date_format: str | None) -> str | None:
        codes = set(re.findall("%-?(.?)", date_format or "%Y"))
        if date_format == "" or not codes & {"Y", "y"} or not codes <= set("aAbBdfgHIjmMnpSUwWyYzZ%"):
            raise ValueError("write it with strptime's codes, such as '%d/%m/%Y' for 31/01/2020.")
        return date_format

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in available_timezones():
            raise ValueError(f"'{zone}' is not a time zone. Examples are UTC, Europe/Berlin and America/New_York.")
        return zone

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"'{encoding}' is not an encoding. Examples are utf-8, cp1250 and shift_jis.") from None
        return encoding

    def input_files(self) -> list[Path]:
        """The files on disk that this source reads."""
        source = self.source
        patterns = [source] if isinstance(source, Path) else list(source) if isinstance(source, list) else []
        if isinstance(source, Relation) and not source.is_postgres:
            patterns += [Path(source.database)] if source.database else []
            patterns += map(Path, Query(source.query).files.values() if source.query else [])
            patterns += [file for table in source.tables.values() for file in table.input_files()]
        return list(dict.fromkeys(file for pattern in patterns for file in matching_files(Path(pattern))))


def _checked_table(table: Any, info: ValidationInfo) -> Sourced:
    has_keys = isinstance(table, Sourced) or (isinstance(table, dict) and "source" in table)
    try:
        return validate(Sourced, table if has_keys else {"source": table}, info.context)
    except ConfigError as error:
        raise ValueError(str(error)) from None


# Of any type, since a section that held itself would have keys without end.
NamedTable = Annotated[
    Any, BeforeValidator(_checked_table, json_schema_input_type=str | list[str] | Relation | Sourced)
]
