"""Users' SQL as DuckDB's own parser sees it."""

import json
import re
from collections.abc import Iterator
from typing import Any

import duckdb

from riskset.config.quoting import literal

Node = dict[str, Any]

TEXT_OPERATORS = {"~~", "!~~", "~~*", "!~~*", "~~~", "^@", "regexp_full_match", "regexp_matches", "starts_with"}
# These take only text as their first argument.
TEXT_FUNCTIONS = re.compile(
    r"left|right|substr(ing)?|split_part|contains|ends_with|prefix|suffix|replace|regexp_(extract|replace)"
    r"|lower|upper|[lr]?trim|[lr]pad|length|(try_)?strptime"
)
ORDERINGS = re.compile("COMPARE_(LESS|GREATER|(NOT_)?BETWEEN).*")


class Pattern(str):
    """Text that a column is matched against, as by LIKE. Only text can be."""


class Bound(str):
    """Text that a column is above or below, which is not the same for text as for numbers."""


def parse_tree(connection: duckdb.DuckDBPyConnection, select: str) -> Node:
    """It has `statements`, or else `error` and `error_message`."""
    [(serialized,)] = connection.execute(f"SELECT json_serialize_sql({literal(select)})").fetchall()
    return dict(json.loads(serialized))


def conjuncts(connection: duckdb.DuckDBPyConnection, tree: Node) -> list[tuple[str, Node]]:
    """The parts between the ANDs of a SELECT's WHERE, each as SQL and as a tree."""
    select = tree["statements"][0]["node"]
    whole, parts = select["where_clause"], []
    for part in whole["children"] if whole["type"] == "CONJUNCTION_AND" else [whole]:
        node = select | {"where_clause": part, "modifiers": []}
        alone = tree | {"statements": [tree["statements"][0] | {"node": node}]}
        [(sql,)] = connection.execute(f"SELECT json_deserialize_sql({literal(json.dumps(alone))})").fetchall()
        parts.append((sql.partition(" WHERE ")[2], part))
    return parts


def nodes_of(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes_of(child)


def columns_in(tree: Any) -> list[str]:
    """The names that stand for columns, but for a lambda's parameters."""
    bound = {
        name.lower() for node in nodes_of(tree) if node.get("class") == "LAMBDA" for name in columns_in(node["lhs"])
    }
    names = (node["column_names"][-1] for node in nodes_of(tree) if node.get("class") == "COLUMN_REF")
    return list(dict.fromkeys(name for name in names if name.lower() not in bound))


def compared_with(tree: Any) -> Iterator[tuple[str, str | float]]:
    """Each column that is compared with a literal, and that literal: text, or a number.

    A function of text, as in left(dx, 3), counts as the pattern that every text matches.
    """
    for node in nodes_of(tree):
        operands = _operands(node)
        text = Pattern if "function_name" in node else Bound if ORDERINGS.fullmatch(str(node.get("type"))) else str
        for column in (one for one in operands if one["class"] == "COLUMN_REF"):
            for constant in (one["literal"] for one in operands if one["class"] == "CONSTANT"):
                if constant["kind"] == "STRING":
                    yield column["column_names"][-1], text(constant["text"])
                elif constant["kind"] in ("INTEGER", "NUMERIC"):
                    yield column["column_names"][-1], float(constant["text"])
                elif constant["kind"] == "BOOLEAN":
                    yield column["column_names"][-1], float(constant["text"] == "true")
        if node.get("class") == "FUNCTION" and TEXT_FUNCTIONS.fullmatch(node["function_name"].lower()):
            for first in (argument["expression"] for argument in node["arguments"][:1]):
                if first["class"] == "COLUMN_REF":
                    yield first["column_names"][-1], Pattern("%")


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
