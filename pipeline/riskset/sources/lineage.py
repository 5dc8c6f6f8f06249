"""What a query does with the columns of its tables, judged by their names, all in lower case."""

import re
from collections.abc import Iterable

from riskset.config.query import Query
from riskset.config.syntax import Node, compared_with

Pairs = list[tuple[str, str]]

CHANGES_BY_ITSELF = re.compile(r"now|today|random|(get_)?current_.*|local(time.*)|.*uuid.*|age|ago")


class Lineage:
    def __init__(self, query: Query) -> None:
        self._query, tree, nodes = query, query.tree, query.nodes
        items = [item for node in nodes for item in node.get("select_list", [])]
        stars = [node for node in nodes if node.get("class") == "STAR"]
        self._renamed: Pairs = [(item["alias"].lower(), _name(item)) for item in items if _name(item) and item["alias"]]
        self._renamed += [
            (one["value"].lower(), one["key"]["column"].lower()) for s in stars for one in s["rename_list"]
        ]
        self._equal: Pairs = [(_name(n["left"]), _name(n["right"])) for n in nodes if n.get("type") == "COMPARE_EQUAL"]
        self._using = {name.lower() for node in nodes for name in node.get("using_columns", [])}
        # A cast is the query's own way with a column that is text.
        passed = {id(node) for node in items} | {id(node["child"]) for node in nodes if node.get("class") == "CAST"}
        self._operands = [node["column_names"] for node in nodes if _name(node) and id(node) not in passed]
        self.named = {part.lower() for node in nodes if _name(node) for part in node["column_names"]} | self._using
        self.unqualified = {_name(node) for node in nodes if _name(node) and len(node["column_names"]) == 1}
        self.joined = self.equal_to(self._using | {name for pair in self._equal if all(pair) for name in pair})
        self.defined = {item["alias"].lower() for item in items if not _name(item)}
        self.defined |= {one["key"].lower() for star in stars for one in star["replace_list"]}
        self.compared = [(origin, value) for name, value in compared_with(tree) for origin in self.origins(name)]

        kinds = {
            node.get(key) for node in nodes for key in ("type", "class", "ref_type") if isinstance(node.get(key), str)
        }
        groups = "DISTINCT_MODIFIER" in kinds or any(n.get("aggregate_handling") == "FORCE_AGGREGATES" for n in nodes)
        by_position = any(node.get("column_name_alias") or node.get("aliases") for node in nodes)
        self.reads_every_column = bool(
            kinds & {"NATURAL", "PIVOT", "POSITIONAL_REFERENCE"}
            or by_position
            or any(star["columns"] for star in stars)
            or (stars and (groups or any(_matches_by_position(node) for node in nodes)))
        )
        shuffles = groups or kinds & {"JOIN", "WINDOW", "SUBQUERY", "PIVOT"} or any(n.get("group_sets") for n in nodes)
        is_sorted = any(one["type"] == "ORDER_MODIFIER" for one in tree["statements"][0]["node"]["modifiers"])
        self.keeps_order = is_sorted or not (shuffles or any(n.get("setop_all") is False for n in nodes))

    def origins(self, name: str) -> set[str]:
        """The name, and those that were renamed to it."""
        return _reached({name.strip().lower()}, self._renamed)

    def equal_to(self, names: set[str]) -> set[str]:
        """These names, and those that they are joined on."""
        pairs = [pair for pair in self._equal if all(pair)]
        return _reached(names, [*pairs, *((right, left) for left, right in pairs), *self._renamed])

    def worked_on(self, other_tables: set[str]) -> set[str]:
        """The columns whose type matters to the query itself, but for those that it takes from other tables."""
        names = {path[-1].lower() for path in self._operands if len(path) < 2 or path[-2].lower() not in other_tables}
        return _reached(names | self._using, self._renamed)

    def reads_more(self, n_tables: int) -> bool:
        """Whether its rows can change while its `n_tables` files and tables do not."""
        nodes, ctes = self._query.nodes, self._query.ctes
        names = [str(node.get("function_name", "")).lower() for node in nodes]
        tables = [n for n in nodes if n.get("type") in ("BASE_TABLE", "TABLE_FUNCTION")]
        return (
            sum(table.get("table_name", "").lower() not in ctes for table in tables) > n_tables
            or any(map(CHANGES_BY_ITSELF.fullmatch, [*names, *self.named - {"age"}]))
            or any(node.get("sample") for node in nodes)
        )


def _name(node: Node) -> str:
    return str(node["column_names"][-1]).lower() if node.get("class") == "COLUMN_REF" else ""


def _matches_by_position(node: Node) -> bool:
    is_positional = any(one["expression"]["class"] == "CONSTANT" for one in node.get("orders", []))
    return is_positional or node.get("type") == "SET_OPERATION_NODE"


def _reached(names: set[str], steps: Iterable[tuple[str, str]]) -> set[str]:
    more = names | {end for start, end in steps if start in names}
    return names if more == names else _reached(more, steps)
