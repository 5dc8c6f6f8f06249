"""A query in DuckDB's dialect. Each file or table that it names is a source of its own, typed like any other."""

from itertools import permutations
from pathlib import Path
from typing import Any
from uuid import uuid4

from riskset.config.query import Query
from riskset.config.quoting import identifier
from riskset.config.source import Sourced
from riskset.errors import DataError, RisksetError
from riskset.sources.column import USUAL_MISSING_WORDS, Column, Role, is_number
from riskset.sources.conversion import INTEGERS
from riskset.sources.databases import DuckDBSource
from riskset.sources.lineage import Lineage
from riskset.sources.source import Source


class QuerySource(DuckDBSource):
    def _open(self) -> tuple[str, list[str]]:
        from riskset.sources import open_source  # which opens queries in turn

        self.query = Query(self.spec.source.query)
        self.lineage = Lineage(self.query)
        self.has_row_order = self.lineage.keeps_order
        named, prefix = self.spec.source.tables, f"query_{uuid4().hex}"
        self.references = self.query.references(named)
        self.tables: dict[str, Source] = {}  # by the name of the view that the query reads in its place
        self.views: dict[str | tuple[str, ...], str] = {}
        for what in dict.fromkeys(reference.what for reference in self.references):
            self.views[what] = view = f"{prefix}_{len(self.views)}"
            own = named[what] if isinstance(what, str) else Sourced.model_construct(source=list(map(Path, what)))
            place = f"{self.key}.source.tables.{what}" if isinstance(what, str) else self.key
            mentions = [*self.mentions, *self.lineage.named]
            self.tables[view] = table = open_source(self.db, self._inheriting(own), place, mentions, self.lock_timeout)
            table.feeds_query = True
            table.columns += [n for n in table.header if n in self.lineage.named - {*map(str.lower, table.columns)}]
        self._load_tables({})
        return super()._open()

    def _inheriting(self, table: Sourced) -> Sourced:
        """The keys beside the query hold for each table that has none of its own."""
        unset = Sourced.model_fields.keys() - table.model_fields_set - {"where"}
        keys = {key: getattr(self.spec, key) for key in unset}
        texts = [origin for name in self.spec.text_columns for origin in self.lineage.origins(name)]
        return table.model_copy(update=keys | {"text_columns": [*table.text_columns, *texts]})

    def _find(self) -> tuple[str, str]:
        views = {reference: f"memory.main.{self.views[reference.what]}" for reference in self.references}
        return self.query.rewritten(views, _careful_csv_options(self.spec)), f"the query of {self.key}"

    def _load_tables(self, wanted: dict[str, Column]) -> None:
        """With the columns that the query works on, and those that it passes on to `wanted`. The rest are NULL."""
        passed = {origin: column for name, column in wanted.items() for origin in self.lineage.origins(name)}
        by_code = {name.lower() for name, value in self.lineage.compared if not isinstance(value, str)}
        ids = self.lineage.equal_to({name for name, column in passed.items() if column.role == "id"})
        types: dict[str, dict[str, str]] = {}
        for view, table in self.tables.items():
            aliases = {one.alias.lower() for one in self.references if self.views[one.what] == view}
            worked = self.lineage.worked_on({one.alias.lower() for one in self.references} - aliases)
            needed = worked | passed.keys() | (self.lineage.named if wanted else set())
            if self.lineage.reads_every_column or self.lineage.unqualified & aliases:
                needed = set(map(str.lower, table.columns))
            roles: dict[str, Role] = {}
            for own in [own for own in table.columns if own.lower() in needed] or table.columns[: bool(wanted)]:
                role = passed[name].role if (name := own.lower()) in passed and name not in worked else "value"
                roles[own] = "id" if name in ids else role
            table.passed_on = {own for own in roles if own.lower() not in worked or not wanted}
            table.compared = self.lineage.compared + [
                (name, value) for name in passed.keys() - by_code for value in self._literals(passed[name])
            ]
            types[view] = table.load(f"{view}_typed", roles) if roles else {}
        as_text = self._keys_to_join_as_text(types)
        for view, table in self.tables.items():
            cells = dict.fromkeys(table.columns, "NULL::VARCHAR")
            cells |= {own: identifier(own) + "::VARCHAR" * ((view, own) in as_text) for own in types[view]}
            table.create("VIEW", view, cells, f"{view}_typed" if types[view] else "range(1)")

    def _keys_to_join_as_text(self, types: dict[str, dict[str, str]]) -> set[tuple[str, str]]:
        """The integer columns that are joined to text. DuckDB would cast the text, and fail at A1 or take 007 for 7."""
        columns = [(view, own, type_) for view in types for own, type_ in types[view].items()]
        keys = [(view, own, type_) for view, own, type_ in columns if own.lower() in self.lineage.joined]
        found = set()
        for (texts, text, text_type), (numbers, number, number_type) in permutations(keys, 2):
            if (
                text_type == "VARCHAR"
                and number_type in INTEGERS
                and number.lower() in self.lineage.equal_to({text.lower()})
            ):
                found.add((numbers, number))
                names = {"texts": f"{texts}_typed", "text": text, "numbers": f"{numbers}_typed", "number": number}
                for pair in self.db.rows("1_sources/misspelt_key", **names):
                    raise DataError(
                        f"{self.key}: the query joins on '{text}', where {self.tables[texts].label} has "
                        f"{pair['text']!r} and {self.tables[numbers].label} has {pair['number']}. Spell them alike, "
                        f"or if they are the same, join on {text}::BIGINT."
                    )
        return found

    def _literals(self, column: Column) -> list[str | float]:
        tests = self.where.compared if self.where else []
        return column.literals + [value for name, value in tests if name.lower() == column.name.lower()]

    def _state(self) -> Any:
        if not self.tables:
            # A copy, so that the query runs once.
            super()._lay_out(kept := f"query_{uuid4().hex}", {name: name for name in self.header})
            self.relation, self.path = kept, None
            return super()._state()
        files = [table.fingerprint() for table in self.tables.values()]
        return files, super()._state() if self.path or self.lineage.reads_more(len(self.references)) else None

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        if not self.tables:
            return self.select("VIEW", name, columns, self.relation)
        self._load_tables(self.given)
        for column in self.given.values():
            self._inherit(column)
        return super()._lay_out(name, columns)

    def _inherit(self, column: Column) -> None:
        """A column that is passed on is typed once more, on the rows that are left, as its own table would be."""
        names = self.lineage.origins(column.name)
        origins = [(t, t.given[own]) for t in self.tables.values() for own in t.readings if own.lower() in names]
        if not origins or names & self.lineage.defined:
            return
        doubts = [table.doubts[origin.name] for table, origin in origins if origin.name in table.doubts]
        # In `dx AS x`, the table's own x is not the origin.
        origin = min((one for _, one in origins), key=lambda one: one.name.lower() == column.name.lower())
        if doubts and len({(one.keys.date_format, one.keys.decimal) for _, one in origins}) > 1:
            raise doubts[0]
        column.doubt, column.keys, column.labels = next(iter(doubts), None), origin.keys, {}
        column.is_untyped = origin.is_untyped and not names & {name.lower() for name in origin.keys.text_columns}
        column.is_from_sheet, column.leans_to_decimal_comma = origin.is_from_sheet, origin.leans_to_decimal_comma
        column.literals += [text for text in origin.quoted if is_number(text) and column.role == "value"]
        if all(one.labels == origin.labels and t.readings[one.name].method != "labels" for t, one in origins):
            column.labels = origin.labels

    def _explained(self, error: RisksetError) -> RisksetError:
        """A cell that kept its column from being typed is the likelier cause."""
        doubts = [(own, doubt) for table in self.tables.values() for own, doubt in table.doubts.items()]
        blamed = [doubt for own, doubt in doubts if own.lower() in self.lineage.named]
        is_about_text = "VARCHAR" in str(error) or "string" in str(error)
        return blamed[0] if blamed and is_about_text else super()._explained(error)


def _careful_csv_options(spec: Sourced) -> dict[str, Any]:
    """Left to itself, DuckDB rounds late decimals, drops rows that start with # and guesses at 01/02/2020."""
    missing = USUAL_MISSING_WORDS if spec.missing_values is None else ["", *spec.missing_values]
    day = spec.date_format or "%Y-%m-%d"
    return {
        "sample_size": -1,
        "comment": "",
        "nullstr": missing,
        "dateformat": day.partition(" %H")[0],
        "timestampformat": day if "%H" in day else f"{day} %H:%M:%S",
    }
