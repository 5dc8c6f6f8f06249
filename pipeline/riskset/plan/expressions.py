"""Users' SQL expressions: what they read, and that none can see the future or differ from run to run."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from riskset.config.syntax import Node, compared_with, parse_tree
from riskset.engine.database import Database, Row
from riskset.errors import ConfigError

LOOK_BACK = ("first_value", "last_value", "row_number", "lag")
# Over the past, a row that repeats the one before changes none of these, nor any aggregate of DISTINCT values.
STEADY = {
    *("first_value", "last_value", "first", "last", "any_value"),
    *("min", "max", "bool_and", "bool_or", "bit_and", "bit_or"),
}
WITHIN_A_ROW = {
    *("BETWEEN", "CASE", "CAST", "COLLATE", "COLUMN_REF", "COMPARISON", "CONJUNCTION", "CONSTANT"),
    *("FUNCTION", "LAMBDA", "OPERATOR", "TYPE"),
}
WINDOW_SHAPE = ("partitions", "orders", "start", "end", "start_expr", "end_expr", "exclude_clause", "arg_orders")
BEFORE, AFTER = "SELECT (", "\n) WINDOW past AS (PARTITION BY person ORDER BY interval_number)"
NAME = re.compile(rb'("[^"]*")+|[\w$\x80-\xff]+')
CLOCK_WORD = re.compile(rb"(current_(date|time|timestamp)|localtime|localtimestamp)\b", re.IGNORECASE)
UNREPEATABLE = "differs from run to run. Use a fixed value."


@dataclass(frozen=True)
class UserSQL:
    text: str
    places: Mapping[int, str]  # the columns that it reads, by the byte at which each is named
    # The functions that it takes OVER past, each with the rows that it needs to settle after its input has changed.
    windows: frozenset[tuple[str, float]] = frozenset()
    compared: tuple[tuple[str, str | float], ...] = ()  # columns, each with a literal
    lagged: frozenset[int] = frozenset()  # the places that read only an earlier row

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.places.values()))

    @property
    def present(self) -> list[str]:
        """The columns that it reads in its own row."""
        return [name for place, name in self.places.items() if place not in self.lagged]

    def reading(self, sql_of: Callable[[str], str]) -> str:
        """The expression, with other SQL in place of each column's name."""
        text = self.text.encode()
        for start in sorted(self.places, reverse=True):
            name = NAME.match(text, start)
            assert name is not None
            text = text[:start] + sql_of(self.places[start]).encode() + text[name.end() :]
        return f"({text.decode()}" + ("\n)" if "--" in self.text else ")")


class Checker:
    def __init__(self, db: Database) -> None:
        self.db = db

    def check(self, text: str, key: str, *, past: bool = False) -> UserSQL:
        """With `past`, the expression may read a person's earlier rows through OVER past."""
        try:
            tree = self._tree(text)
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"{key}: '{text[:200]}' is no column, and no SQL expression either ({error}).") from None
        places, windows, lagged = {}, set(), set[int]()
        for node, bound in _walk(tree):
            if problem := self._problem(node, past):
                raise ConfigError(f"{key}: {problem}")
            if node["class"] == "WINDOW":
                windows.add((node["function_name"].lower(), _delay(node)))
                lagged.update(own["query_location"] - len(BEFORE) for own, _ in _walk(_lagged(node)))
            elif (name := _column_named(node)) is not None and name.lower() not in bound:
                places[place := node["query_location"] - len(BEFORE)] = name
                if CLOCK_WORD.match(text.encode(), place):  # Keywords, which parse as columns.
                    raise ConfigError(f"{key}: {name} {UNREPEATABLE} A column of that name needs double quotes.")
        return UserSQL(text, places, frozenset(windows), tuple(compared_with(tree)), frozenset(lagged))

    def types_of(self, expressions: Mapping[str, str], columns: Mapping[str, str]) -> dict[str, str]:
        """Binds each key's SQL where there are no columns but these, so that it can read nothing unnoticed."""
        nulls = {name: f"NULL::{kind}" for name, kind in columns.items()} or {" ": "0"}
        numbered = {f"e_{number}": sql for number, sql in enumerate(expressions.values())}
        try:
            types = self.db.types("checks/expression", expressions=numbered, nulls=nulls)
        except ConfigError as error:
            if len(expressions) > 1:
                return {key: self.types_of({key: sql}, columns)[key] for key, sql in expressions.items()}
            cause = re.sub(r'(?<=")x\d*_| \(in step .*|^\w+ Error: ', "", str(error).splitlines()[0])
            raise ConfigError(f"{next(iter(expressions))}: {cause}") from None
        return dict(zip(expressions, types.values(), strict=True))

    def _tree(self, text: str) -> Node:
        if "\0" in text:
            raise ValueError("it holds a NUL character")
        parsed = parse_tree(self.db.connection, BEFORE + text + AFTER)
        if parsed["error"]:
            raise ValueError(parsed["error_message"].splitlines()[0])
        select, *more = (statement["node"] for statement in parsed["statements"])
        is_one = not more and len(select.get("select_list", ())) == 1 and select["from_table"]["type"] == "EMPTY"
        if not is_one or select["where_clause"] or select["having"] or select["group_expressions"]:
            raise ValueError("it is more than one expression")
        return dict(select["select_list"][0])

    def _problem(self, node: Node, past: bool) -> str | None:
        if node["class"] == "WINDOW":
            return self._window_problem(node) if past else "it cannot use a window here."
        if node["class"] not in WITHIN_A_ROW:
            return "a subquery, * or #n could see the future. Use columns by name, and OVER past to look back."
        if node["class"] != "FUNCTION" or node["is_operator"]:
            return None
        name = node["function_name"].lower()
        if name == "log" and _arity(node) == 1:
            return "log(x) is base 10 in SQL but natural in a formula. Write ln(x) or log10(x)."
        problem = self._call_problem(node)
        return problem and f"{name}() {problem.format(name=name)}"

    def _window_problem(self, node: Node) -> str | None:
        name, arguments = node["function_name"].lower(), node["arguments"]
        if _shape(node) != _shape(self._past):
            return "the only window allowed is OVER past, as any other could see the future."
        if name not in LOOK_BACK and not self._functions.get(name, {}).get("is_aggregate"):
            return f"{name}() could see the future. OVER past takes an aggregate, or {', '.join(LOOK_BACK)}."
        if node["schema"] or (name == "lag" and any(argument["name"] for argument in arguments)):
            return f"give {name} its arguments in its brackets and by position, as in lag(x, 1, default)."
        if name == "lag" and len(arguments) > 1:
            offset = arguments[1]["expression"].get("literal", {})
            if offset.get("kind") != "INTEGER" or not offset["text"].isdigit():
                return "lag needs a literal offset of 0 or more, as any other could see the future."
        return None

    def _call_problem(self, call: Node) -> str | None:
        """Follows a call through DuckDB's catalogue, as its binder does. The bound plan would not do: the binder
        folds the present moment into a constant."""
        name = call["function_name"].lower()
        function = self._functions.get(name, {})
        if name in LOOK_BACK:
            return "needs a window. In history, write {name}(...) OVER past."
        if function.get("is_aggregate"):
            return "over all rows would see the future. In history, write an aggregate with OVER past."
        if name in ("unnest", "unlist"):
            return "does not give one value per row. Remove it."
        # The catalogue calls age(x) consistent, though it counts from today.
        if (function.get("is_volatile") and name != "error") or (name == "age" and _arity(call) == 1):
            return UNREPEATABLE
        for macro in function.get("macros") or ():
            for node, bound in _walk(self._tree(macro["body"])):
                if node["class"] not in WITHIN_A_ROW:
                    return "does not give one value per row. Remove it."
                # What is no parameter is a keyword, such as current_timestamp.
                if (_column_named(node) or "").lower() not in {"", *bound, *map(str.lower, macro["parameters"])}:
                    return UNREPEATABLE
                is_call = node["class"] == "FUNCTION" and node["function_name"] != name
                if is_call and (problem := self._call_problem(node)):
                    return problem
        return None

    @cached_property
    def _functions(self) -> dict[str, Row]:
        return {row["name"]: row for row in self.db.rows("checks/functions")}

    @cached_property
    def _past(self) -> Node:
        return self._tree("row_number() OVER past")


def _column_named(node: Node) -> str | None:
    """The column in x, in x.field and in x.f(), which is f(x) but parses as a function in a schema x."""
    if node["class"] == "COLUMN_REF":
        return str(node["column_names"][0])
    return (node["catalog"] or node["schema"] or None) if node["class"] == "FUNCTION" else None


def _delay(window: Node) -> float:
    name, arguments = window["function_name"].lower(), window["arguments"]
    if name == "lag":
        return int(arguments[1]["expression"]["literal"]["text"]) if arguments[1:] else 1
    # With a second argument, min and max give a list of the n smallest or largest, which repeats fill up.
    return 0 if window["distinct"] or (name in STEADY and len(arguments) == 1) else math.inf


def _lagged(window: Node) -> Node:
    """The value of a lag, unless its offset is 0."""
    is_lag = window["function_name"].lower() == "lag" and window["arguments"] and _delay(window)
    return dict(window["arguments"][0]["expression"]) if is_lag else {}


def _arity(call: Node) -> int:
    return len(call["arguments"]) + bool(call["schema"])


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
