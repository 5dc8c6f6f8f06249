"""Where a table comes from, and how its text is to be read."""

from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from riskset.config.base import Section


class Sourced(Section):
    source: Any = Field(description="A file, glob or folder; {database, table}; or {query}.")
    missing_values: list[str] | None = Field(None, description="Spellings of a missing value.")
    date_format: str | None = Field(None, description="A strptime format, such as %d/%m/%Y.")

    @field_validator("source")
    @classmethod
    def _from_folder(cls, source: Any, info: ValidationInfo) -> Any:
        folder = Path((info.context or {}).get("folder", "."))
        return (folder / source).absolute() if isinstance(source, str | Path) else source

    def input_files(self) -> list[Path]:
        return [self.source] if isinstance(self.source, Path) else list(self.source)
