"""Parquet files, read where they lie."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from riskset.config.quoting import identifier, literal
from riskset.engine.database import may_be_damage
from riskset.engine.templates import render
from riskset.errors import DataError, RisksetError
from riskset.sources.arrow import restored
from riskset.sources.files import FileSource, short_name


class ParquetSource(FileSource):
    def _open(self) -> tuple[str, list[str]]:
        self.parquet_files = self.files
        self.schemas = [self._schema(file) for file in self.files]
        return self._combined([list(schema) for schema in self.schemas])

    def _schema(self, file: Path) -> dict[str, str]:
        with self._blaming(file):
            return {name: type_ for name, type_ in self.db.columns(_rows([file])).items() if name != " file"}

    def _refuse_damage(self) -> None:
        for file, schema in zip(self.files, self.schemas, strict=True):
            used = [name for name in schema if name.strip().lower() in map(str.lower, self.given)]
            with self._blaming(file):
                self.summary(_rows([file]), {name: f"max(hash({identifier(name)}))" for name in used or [" file"]})

    @contextmanager
    def _blaming(self, file: Path) -> Iterator[None]:
        try:
            yield
        except RisksetError as error:
            if not may_be_damage(error):
                raise
            cause = str(error.__cause__).split("\n")[0].rpartition("Error: ")[2].strip(": .")
            raise DataError(
                f"{self.key}: {file} cannot be read as Parquet ({cause}). It is damaged, cut short or of another "
                "kind. Copy or export it again."
            ) from None

    def _place(self, row: int) -> str:
        return self._place_among(row, [self.count(_rows([file])) for file in self.files])

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        import pyarrow.parquet

        fields = {}
        with suppress(pyarrow.ArrowException, OSError):  # What Arrow cannot open has no types of Arrow's.
            fields = {field.name.strip().lower(): field for field in pyarrow.parquet.read_schema(self.files[0])}
        keyed = [self._partition_values(number) for number in range(len(self.files))]
        labels, cells = [short_name(file, self.files) for file in self.files], {}
        for column, spelling in columns.items():
            if column in keyed[0]:
                values = ", ".join(one[column] for one in keyed)
                cells[column] = f'[{values}][list_position({literal(self.files)}, " file")]'
                continue
            types = {s[self._spelling(column, list(s), label)] for s, label in zip(self.schemas, labels, strict=True)}
            # DuckDB gives text where the files disagree, as when one of them has a stray word.
            self.given[column].is_untyped = "VARCHAR" in types and len(types) > 1
            field, cell = fields.get(column.lower()), identifier(spelling)
            cells[column] = restored(cell, field, self, types == {"BIGINT"}) if field else cell
        differ = any(list(schema.items()) != list(self.schemas[0].items()) for schema in self.schemas)
        self.create("VIEW", name, cells, _rows(self.files, by_name=differ))
        self.db.suspects.append(self._refuse_damage)


def _rows(files: list[Path], by_name: bool = False) -> str:
    return f"(\n{render('1_sources/parquet', files=files, by_name=by_name)}\n)"
