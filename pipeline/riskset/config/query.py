"""A source's SELECT, as DuckDB's parser sees it: that it only reads, and which files and tables it names."""

import glob
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb

from riskset.config.paths import absolute, format_of
from riskset.config.quoting import identifier, literal
from riskset.config.syntax import Node, nodes_of, parse_tree

READS_FILES = re.compile(r"read_.*|parquet_.*|glob|sniff_csv")
FORMATS = {
    "read_csv": "text",
    "read_csv_auto": "text",
    "read_parquet": "Parquet",
    "parquet_scan": "Parquet",
    "read_xlsx": "Excel",
}
WRITES = re.compile(r"(INSERT|UPDATE|DELETE|MERGE|COPY).*_NODE")
NAME = re.compile(rb"""('[^']*')+|("[^"]*")+|[\w\x80-\xff]+""")

Span = tuple[int, int]  # in bytes


@dataclass(frozen=True)
class Reference:
    """A place where a query reads what a source can read."""

    what: str | tuple[str, ...]  # one of `tables`, or files
    span: Span
    alias: str
    has_alias: bool


class Query:
    def __init__(self, text: str) -> None:
        """Raises ValueError unless the text is one SELECT that changes nothing."""
        self.tree = tree = _tree(text)
        if tree["error"] and tree["error_type"] == "parser":
            raise ValueError(f"this is not valid SQL: {tree['error_message']}")
        self.nodes = nodes = list(nodes_of(tree))
        if len(tree.get("statements", [])) != 1 or any(WRITES.match(str(node.get("type"))) for node in nodes):
            raise ValueError("write one SELECT that changes nothing. A PIVOT must list its values with IN.")
        self._text = text.encode()
        self.ctes = {one["key"].lower() for node in nodes for one in node.get("cte_map", {}).get("map", [])}
        self._tables = [node for node in nodes if node.get("type") == "BASE_TABLE" and not node["schema_name"]]
        calls = [node["function"] | {"table": node} for node in nodes if node.get("type") == "TABLE_FUNCTION"]
        self._calls = [c for c in calls if READS_FILES.fullmatch(c["function_name"].lower()) and c["arguments"]]

    @property
    def files(self) -> dict[Span, str]:
        paths = [(table, Path(table["table_name"])) for table in self._tables]
        named = {self._name_span(t): t["table_name"] for t, path in paths if format_of(path) or "json" in path.suffix}
        strings = (node for call in self._calls for node in _literal_strings(call["arguments"][0]["expression"]))
        return named | {_span(node): node["literal"]["text"] for node in strings}

    def with_paths_from(self, folder: Path) -> str:
        escaped = Path(glob.escape(str(folder.absolute())))
        return self._edited(
            {at: literal(absolute(name, escaped)) for at, name in self.files.items() if "://" not in name}
        )

    def references(self, tables: Iterable[str]) -> list[Reference]:
        """A reader with options of the query's own is left to DuckDB."""
        known, found = {name.lower(): name for name in tables}, []
        if shadowed := known.keys() & self.ctes:
            raise ValueError(f"'{min(shadowed)}' is named both in tables and after WITH. Rename one.")
        for table in self._tables:
            name, alias = table["table_name"], table["alias"]
            if name.lower() in known or (format_of(Path(name)) and "://" not in name):
                stem = name if name.lower() in known else Path(name).name.partition(".")[0]
                found.append(
                    Reference(known.get(name.lower(), (name,)), self._name_span(table), alias or stem, bool(alias))
                )
        for call in self._calls:
            first, *options = (argument["expression"] for argument in call["arguments"])
            names = tuple(node["literal"]["text"] for node in _literal_strings(first))
            is_literal = len(names) == len(first.get("arguments", [first])) and "://" not in "".join(names)
            kinds = {format_of(Path(name)) or "text" for name in names}
            if not options and is_literal and kinds == {FORMATS.get(call["function_name"].lower())}:
                alias = call["table"]["alias"]
                found.append(Reference(names, self._call_span(call), alias or call["function_name"], bool(alias)))
        return found

    def rewritten(self, views: Mapping[Reference, str], csv_options: dict[str, Any]) -> str:
        """In parentheses, with views for references. Other readers get these options, unless the query sets them."""
        edits = {
            one.span: view if one.has_alias else f"{view} AS {identifier(one.alias)}" for one, view in views.items()
        }
        for call in (call for call in self._calls if self._call_span(call) not in edits):
            first, *others = call["arguments"]
            options = dict(csv_options) if FORMATS.get(call["function_name"].lower()) == "text" else {}
            # A folder that is spelled out, as the study's own is, must not replace a stored column.
            paths = [node["literal"]["text"] for node in _literal_strings(first["expression"])]
            spells_folder = len(paths) == 1 and "=" in paths[0].partition("*")[0]
            if spells_folder and re.match("read_(csv|parq|(nd)?json)", call["function_name"].lower()):
                options["hive_partitioning"] = False
            given, end = set(map(_option_name, others)), _span(first["expression"])[1]
            if end < len(self._text):
                edits[end, end] = "".join(
                    f", {name} = {literal(v)}" for name, v in options.items() if name not in given
                )
        return enclosed(self._edited(edits))

    def _name_span(self, table: Node) -> Span:
        name = NAME.match(self._text, table["query_location"])  # A table's own span includes its alias.
        return name.span() if name else _span(table)

    def _call_span(self, call: Node) -> Span:
        end = _span(call["arguments"][0]["expression"])[1]
        return call["table"]["query_location"], self._text.find(b")", end) + 1

    def _edited(self, edits: dict[Span, str]) -> str:
        text = self._text
        for (start, end), replacement in sorted(edits.items(), reverse=True):
            text = text[:start] + replacement.encode() + text[end:]
        return text.decode()


@lru_cache
def _tree(text: str) -> Node:
    """A run asks about each query a dozen times, and a connection takes far longer than the parsing."""
    with duckdb.connect() as connection:
        return parse_tree(connection, text)


def enclosed(query: str) -> str:
    """In parentheses, and so without its closing semicolon."""
    return "(\n" + re.sub(r";(\s|;|--[^\n']*)*$", "", query) + "\n)"


def _span(node: Node) -> Span:
    return node["query_location"], node["query_location"] + node["query_location_length"]


def _literal_strings(expression: Node) -> list[Node]:
    if expression.get("function_name") == "list_value":
        return [node for argument in expression["arguments"] for node in _literal_strings(argument["expression"])]
    if expression.get("function_name") == "||":
        return _literal_strings(expression["arguments"][0]["expression"])
    return [expression] if expression.get("literal", {}).get("kind") == "STRING" else []


def _option_name(argument: Node) -> str:
    name = argument["name"] or argument["expression"].get("left", {}).get("column_names", [""])[0]
    return {"date_format": "dateformat", "timestamp_format": "timestampformat"}.get(name.lower(), name.lower())
