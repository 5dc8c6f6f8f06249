"""A source's SELECT, as DuckDB's parser sees it: that it only reads, and which files it names."""

import glob
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from riskset.config.paths import absolute, format_of
from riskset.config.quoting import identifier, literal
from riskset.engine.templates import render

Node = dict[str, Any]

READS_FILES = re.compile(r"read_.*|parquet_.*|glob|sniff_csv")
WRITES = re.compile(r"(INSERT|UPDATE|DELETE|MERGE|COPY).*_NODE")
QUOTED = re.compile(rb"""('[^']*')+|("[^"]*")+""")


@dataclass(frozen=True)
class FileName:
    name: str
    start: int  # in bytes
    end: int


class Query:
    def __init__(self, text: str) -> None:
        """Raises ValueError unless the text is one SELECT that changes nothing."""
        with duckdb.connect() as connection:
            [(serialized,)] = connection.execute(render("1_sources/relations:parse", query=text)).fetchall()
        tree = json.loads(serialized)
        if tree["error"] and tree["error_type"] == "parser":
            raise ValueError(f"this is not valid SQL: {tree['error_message']}")
        self._nodes = list(_nodes_of(tree))
        if len(tree.get("statements", [])) != 1 or any(WRITES.match(str(node.get("type"))) for node in self._nodes):
            raise ValueError("write one SELECT that changes nothing. A PIVOT must list its values with IN.")
        self._text = text.encode()

    @property
    def files(self) -> list[FileName]:
        named = [self._file_name(table, table["table_name"]) for table in self._files_as_tables()]
        return named + [
            self._file_name(node, node["literal"]["text"])
            for call in self._calls(READS_FILES)
            for node in _literal_strings(call["arguments"][0]["expression"])
        ]

    def with_paths_from(self, folder: Path) -> str:
        escaped = Path(glob.escape(str(folder.absolute())))
        local = [file for file in self.files if "://" not in file.name]
        return self._edited([(file.start, file.end, literal(absolute(file.name, escaped))) for file in local])

    def with_csv_options(self, options: dict[str, Any]) -> str:
        """Each CSV is read with these options, but for those that the query sets itself."""
        edits = []
        for table in self._files_as_tables():
            if format_of(Path(table["table_name"])) == "text":
                file = self._file_name(table, table["table_name"])
                alias = "" if table["alias"] else f" AS {identifier(Path(file.name).name.partition('.')[0])}"
                edits.append((file.start, file.end, f"read_csv({literal(file.name)}{_arguments(options)}){alias}"))
        for call in self._calls(re.compile("read_csv(_auto)?")):
            first, *others = call["arguments"]
            given = {_option_name(argument) for argument in others}
            unset = {name: value for name, value in options.items() if name not in given}
            end = first["expression"]["query_location"] + first["expression"]["query_location_length"]
            edits += [(end, end, _arguments(unset))] if end < len(self._text) else []
        return self._edited(edits)

    def _file_name(self, node: Node, name: str) -> FileName:
        start, length = node["query_location"], node["query_location_length"]
        quoted = QUOTED.match(self._text, start)  # A table's length includes its alias.
        return FileName(name, start, quoted.end() if quoted else start + length)

    def _files_as_tables(self) -> list[Node]:
        tables = [node for node in self._nodes if node.get("type") == "BASE_TABLE" and not node["schema_name"]]
        return [
            table
            for table in tables
            if format_of(Path(table["table_name"])) or "json" in Path(table["table_name"]).suffix
        ]

    def _calls(self, name: re.Pattern[str]) -> list[Node]:
        calls = [node["function"] for node in self._nodes if node.get("type") == "TABLE_FUNCTION"]
        return [call for call in calls if name.fullmatch(call["function_name"].lower()) and call["arguments"]]

    def _edited(self, edits: list[tuple[int, int, str]]) -> str:
        text = self._text
        for start, end, replacement in sorted(set(edits), reverse=True):
            text = text[:start] + replacement.encode() + text[end:]
        return text.decode()


def _nodes_of(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes_of(child)


def _literal_strings(expression: Node) -> list[Node]:
    if expression.get("function_name") == "list_value":
        return [node for argument in expression["arguments"] for node in _literal_strings(argument["expression"])]
    if expression.get("function_name") == "||":
        return _literal_strings(expression["arguments"][0]["expression"])
    return [expression] if expression.get("literal", {}).get("kind") == "STRING" else []


def _option_name(argument: Node) -> str:
    name = argument["name"] or argument["expression"].get("left", {}).get("column_names", [""])[0]
    return {"date_format": "dateformat", "timestamp_format": "timestampformat"}.get(name.lower(), name.lower())


def _arguments(options: dict[str, Any]) -> str:
    return "".join(f", {name} = {literal(value)}" for name, value in options.items())
