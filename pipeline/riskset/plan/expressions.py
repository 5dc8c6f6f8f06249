"""Users' SQL expressions, checked on DuckDB's own parse tree so that none can see the future."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

from riskset.engine.database import Database, Row
from riskset.engine.templates import render
from riskset.errors import ConfigError

Node = dict[str, Any]

LOOK_BACK = ("first_value", "last_value", "row_number", "lag")
WITHIN_A_ROW = {
    *("BETWEEN", "CASE", "CAST", "COLLATE", "COLUMN_REF", "COMPARISON", "CONJUNCTION", "CONSTANT"),
    *("FUNCTION", "LAMBDA", "OPERATOR", "TYPE"),
}
WINDOW_SHAPE = ("partitions", "orders", "start", "end", "start_expr", "end_expr", "exclude_clause", "arg_orders")


@dataclass(frozen=True)
class Checked:
    sql: str
    columns: tuple[str, ...]
    windows: frozenset[str]  # the functions that it takes OVER past


class Checker:
    def __init__(self, db: Database) -> None:
        self.db = db

    def check(self, expression: str, key: str, *, past: bool = False) -> Checked:
        """With `past`, the expression may read a person's earlier rows through OVER past."""

        def refuse(problem: str) -> NoReturn:
            raise ConfigError(f"{key}: {problem}")

        try:
            tree = self._tree(expression)
        except (ValueError, RecursionError) as error:
            refuse(f"'{expression[:200]}' is no column, and no SQL expression either ({error}).")
        columns, windows = [], set()
        for node, bound in _walk(tree):
            kind, name = node["class"], node.get("function_name", "").lower()
            if kind == "WINDOW":
                if problem := self._window_problem(node, name) if past else "it cannot use a window here.":
                    refuse(problem)
                windows.add(name)
            elif kind not in WITHIN_A_ROW:
                refuse("a subquery, * or #n could see the future. Use columns by name, and OVER past to look back.")
            elif kind == "COLUMN_REF" and node["column_names"][0].lower() not in bound:
                columns.append(".".join(node["column_names"]))
            elif kind == "FUNCTION" and not node["is_operator"] and (problem := self._function_problem(node, name)):
                refuse(problem)
        return Checked(render("checks/expression:enclosed", expression=expression), tuple(columns), frozenset(windows))

    def _tree(self, expression: str) -> Node:
        if "\0" in expression:
            raise ValueError("it holds a NUL character")
        parsed = json.loads(self.db.row("checks/expression:tree", expression=expression)["tree"])
        if parsed["error"]:
            raise ValueError(parsed["error_message"].splitlines()[0])
        select, *more = (statement["node"] for statement in parsed["statements"])
        if more or len(select.get("select_list", ())) != 1 or select["from_table"]["type"] != "EMPTY":
            raise ValueError("it is more than one expression")
        if select["where_clause"] or select["having"] or select["group_expressions"]:
            raise ValueError("it is more than one expression")
        return dict(select["select_list"][0])

    def _window_problem(self, node: Node, name: str) -> str | None:
        if _shape(node) != self._past:
            return "the only window allowed is OVER past, as any other could see the future."
        if name not in LOOK_BACK and not self._functions.get(name, {}).get("aggregate"):
            return f"{name}() could see the future. OVER past takes an aggregate, or {', '.join(LOOK_BACK)}."
        arguments = node["arguments"]
        if name == "lag" and any(argument["name"] for argument in arguments):
            return "give lag its arguments by position: lag(x, 1, default)."
        if name == "lag" and len(arguments) > 1:
            offset = arguments[1]["expression"].get("literal", {})
            if offset.get("kind") != "INTEGER" or not offset["text"].isdigit():
                return "lag needs a literal offset of 0 or more, as any other could see the future."
        return None

    def _function_problem(self, node: Node, name: str) -> str | None:
        function = self._functions.get(name, {})
        definition = function.get("definition") or ""
        if name == "log" and len(node["arguments"]) == 1:
            return "log(x) is base 10 in SQL but natural in a formula. Write ln(x) or log10(x)."
        if name in LOOK_BACK:
            return f"{name}() needs a window. In history, write {name}(...) OVER past."
        if function.get("aggregate"):
            return f"{name}() over all rows would see the future. In history, write {name}(...) OVER past."
        if name in ("unnest", "unlist") or re.search(r"(?i)\b(select|unnest)\b", definition):
            return f"{name}() does not give one value per row. Remove it."
        if function.get("volatile"):
            return f"{name}() differs from run to run. Use a fixed value."
        return None

    @cached_property
    def _functions(self) -> dict[str, Row]:
        return {row["name"]: row for row in self.db.rows("checks/expression:functions")}

    @cached_property
    def _past(self) -> str:
        return _shape(self._tree("row_number() OVER past"))


def _shape(window: Node) -> str:
    return re.sub(r'"query_location\w*": \d+', "", json.dumps([window[key] for key in WINDOW_SHAPE]))


def _walk(tree: Node) -> Iterator[tuple[Node, frozenset[str]]]:
    """Every expression in the tree, with the names that lambdas around it have bound."""
    pending: list[tuple[Any, frozenset[str]]] = [(tree, frozenset())]
    while pending:
        item, bound = pending.pop()
        if isinstance(item, list):
            pending += [(child, bound) for child in reversed(item)]
        elif isinstance(item, dict):
            if "class" in item:
                yield item, bound
            if item.get("class") == "LAMBDA" and item["syntax_type"] == "LAMBDA_KEYWORD":
                bound |= {node["column_names"][0].lower() for node, _ in _walk(item["lhs"]) if "column_names" in node}
            own = ("partitions", "orders") if item.get("class") == "WINDOW" else ()
            pending += [(child, bound) for key, child in reversed(item.items()) if key not in own]
