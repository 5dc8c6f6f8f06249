"""Users' SQL as DuckDB's own parser sees it."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

from riskset.config.quoting import literal

Node = dict[str, Any]

TEXT_OPERATORS = {"~~", "!~~", "~~*", "!~~*", "~~~", "^@", "regexp_full_match", "regexp_matches", "starts_with"}


def parse_tree(connection: duckdb.DuckDBPyConnection, select: str) -> Node:
    """It has `statements`, or else `error` and `error_message`."""
    [(serialized,)] = connection.execute(f"SELECT json_serialize_sql({literal(select)})").fetchall()
    return dict(json.loads(serialized))


def nodes_of(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes_of(child)


def compared_with(tree: Any) -> Iterator[tuple[str, str | float]]:
    """Each column that is compared with a literal, and that literal: text, or a number."""
    for node in nodes_of(tree):
        operands = _operands(node)
        for column in (one for one in operands if one["class"] == "COLUMN_REF"):
            for constant in (one["literal"] for one in operands if one["class"] == "CONSTANT"):
                if constant["kind"] == "STRING":
                    yield column["column_names"][-1], constant["text"]
                elif constant["kind"] in ("INTEGER", "NUMERIC"):
                    yield column["column_names"][-1], float(constant["text"])


def _operands(node: Node) -> list[Node]:
    match node.get("class"):
        case "COMPARISON":
            return [node["left"], node["right"]]
        case "BETWEEN":
            return [node["input"], node["lower"], node["upper"]]
        case "OPERATOR" if node["type"] in ("COMPARE_IN", "COMPARE_NOT_IN"):
            return list(node["children"])
        case "FUNCTION" if node["function_name"].lower() in TEXT_OPERATORS:
            return [argument["expression"] for argument in node["arguments"]]
    return []
