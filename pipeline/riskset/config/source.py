"""Where a table comes from, and how its text is to be read."""

from typing import Any

from pydantic import Field

from riskset.config.base import Section


class Sourced(Section):
    source: Any = Field(description="A file, glob or folder; {database, table}; or {query}.")
    missing_values: list[str] | None = Field(None, description="Spellings of a missing value.")
    date_format: str | None = Field(None, description="A strptime format, such as %d/%m/%Y.")
