"""Factors frozen on the data: levels and knots are fixed once, and each factor becomes numeric variables in SQL."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from riskset.config.quoting import column, enum_type, generated, literal
from riskset.engine.database import Database
from riskset.engine.parts import Part, Parts
from riskset.errors import ConfigError, collecting, some, suggestion
from riskset.glm.terms import INTERVAL
from riskset.plan.clock import is_numeric_type
from riskset.plan.expressions import Checker
from riskset.plan.formula import Expression, T
from riskset.plan.spellings import own_order
from riskset.plan.statuses import canonical

MOST_LEVELS = 5_000

Level = str | int | float


@dataclass(frozen=True)
class Frozen:
    expression: Expression
    is_text: bool  # whether its levels are told apart as text
    is_category: bool
    levels: tuple[Level, ...] | None = None
    knots: tuple[float, ...] | None = None
    own_order: tuple[str, ...] = ()
    is_whole: bool = False  # whether its type is an integer's or a condition's

    @property
    def name(self) -> str:
        return self.expression.name

    @property
    def labels(self) -> tuple[str, ...] | None:
        return None if self.levels is None else tuple(map(label, self.levels))

    @property
    def value(self) -> str:
        return self.expression.sql + "::VARCHAR" * self.is_text

    @property
    def names(self) -> tuple[str, ...]:
        """Of its variables."""
        if self.is_category:
            return (INTERVAL if self.expression.identity == T else f"C({self.name})",)
        return tuple(f"{self.name}[{k}]" for k in range(1, len(self.knots))) if self.knots else (self.name,)

    @property
    def variables(self) -> dict[str, str]:
        """Each variable's SQL. A category is its level's number from 0, and a missing value stays NULL."""
        sql = _spline(self.value, self.knots) if self.knots and not self.is_category else [self._number]
        return {name: f"{own}::DOUBLE" for name, own in zip(self.names, sql, strict=True)}

    @property
    def _number(self) -> str:
        if not self.is_category:
            return self.value
        if not self.levels:
            return "NULL"
        if self.is_text:
            return f"enum_code(TRY_CAST({self.value} AS {enum_type(self.levels)}))"
        return f"(list_position({literal(self.levels)}, {self.value}) - 1)"

    @property
    def whole_numbers(self) -> dict[str, str]:
        """Its variable's SQL as an integer, if it is one."""
        return {self.names[0]: self._number} if self.is_category or (self.is_whole and not self.knots) else {}

    def is_level(self, number: int) -> str:
        """SQL that follows its value, and says whether that is this level."""
        assert self.levels is not None
        return f"{'::VARCHAR' * self.is_text} = {literal(self.levels[number])}"

    def given(self, name: str, value: Level, types: Mapping[str, str]) -> "Frozen":
        """As it would be if a column had this value."""
        sql = self.expression.sql.replace(column(name), f"({literal(value)}::{types[generated(name)]})")
        return replace(self, expression=replace(self.expression, sql=sql))

    def reads(self, name: str | None) -> bool:
        return name is not None and generated(name) in map(generated, self.expression.columns)

    def with_levels(self, levels: Iterable[Level]) -> "Frozen":
        ranks: dict[Level, int] = {level: rank for rank, level in enumerate(self.own_order)}
        ordered = tuple(sorted(levels, key=lambda level: (ranks.get(level, 0), level)))
        if len(ordered) > MOST_LEVELS and not self.expression.of_time:
            raise ConfigError(
                f"{self.name} has more than {MOST_LEVELS:,} levels, which is the limit. Is it an id, a date or a "
                "number that was read as text? Remove it, or group its values under history."
            )
        return replace(self, levels=ordered)


def position(wanted: str | bool | None, labels: Sequence[str], key: str) -> int:
    """Of a level that the config names; by default the first."""
    if wanted is None:
        return 0
    matches = [k for k, own in enumerate(labels) if own == wanted]
    if not (matches := matches or [k for k, own in enumerate(labels) if canonical(own) == canonical(wanted)]):
        hint = suggestion(str(wanted), labels) or f" Its levels are {some(labels, 10)}."
        raise ConfigError(f"{key} is '{wanted}': nobody at risk has that level.{hint}")
    return matches[0]


def _spline(x: str, knots: Sequence[float]) -> list[str]:
    """Harrell's restricted cubic spline: x, then one cubic per knot but the last two, linear beyond the outer knots."""
    *inner, before, last = knots

    def cube(knot: float, times: float = 1.0) -> str:
        return f"CASE WHEN {x} <= {literal(knot)} THEN 0 ELSE pow({x} - {literal(knot)}, 3) END * {literal(times)}"

    def cubic(knot: float) -> str:
        outer = cube(before, (last - knot) / (last - before)), cube(last, (before - knot) / (last - before))
        return f"(({cube(knot)} - {outer[0]} + {outer[1]}) / {literal((last - knots[0]) ** 2)})"

    return [x, *map(cubic, inner)]


def label(level: object) -> str:
    return str(int(level) if isinstance(level, float) and level.is_integer() and abs(level) < 1e16 else level)


def typed(db: Database, factors: Iterable[Expression], types: Mapping[str, str]) -> dict[Expression, Frozen]:
    """Which factors are categories, given the types of the spells' columns."""
    factors, frozen = list(dict.fromkeys(factors)), {}
    with collecting() as attempt:
        for factor in factors:
            for name in (name for name in factor.numbers if name in factor.columns):
                with attempt():
                    _require_number(types.get(generated(name), "INTEGER"), name, factor)
    found = Checker(db).types_of({factor.name: factor.sql for factor in factors}, {T: "INTEGER", **types})
    for factor in factors:
        kind = found[factor.name]
        is_category = factor.kind == "category" or kind.startswith(("VARCHAR", "ENUM"))
        if not is_category:
            _require_number(kind, factor.name, factor)
        knots = factor.knots if isinstance(factor.knots, tuple) else None
        is_text = is_category and not is_numeric_type(kind)
        is_whole = kind.endswith(("INT", "INTEGER", "BOOLEAN"))
        frozen[factor] = Frozen(factor, is_text, is_category, None, knots, own_order(db, kind), is_whole)
    return frozen


def _require_number(kind: str, name: str, factor: Expression) -> None:
    if not is_numeric_type(kind) and kind not in ("BOOLEAN", '"NULL"'):
        raise ConfigError(
            f"{factor.name} needs a number, but '{name}' is {kind}. Convert it under history, or use C({name})."
        )


def levels_of(parts: Parts, factors: Sequence[Frozen], relation: str = "histories") -> Sequence[set[Level]]:
    return parts.total(_levels, factors, relation) if factors else ()


def _levels(part: Part, factors: Sequence[Frozen], relation: str) -> tuple[set[Level], ...]:
    with part.database() as db:
        found = [db.rows("3_batches/levels", factor=own, relation=relation, most=MOST_LEVELS + 1) for own in factors]
    return tuple({row["level"] for row in rows} for rows in found)


def over_time(db: Database, expressions: Iterable[str], intervals: range) -> list[list[Any]]:
    """The values of expressions that read nothing but t."""
    numbered = {f"e_{number}": sql for number, sql in enumerate(expressions)}
    rows = db.rows("3_batches/of_time", expressions=numbered, intervals=intervals)
    return [[row[name] for row in rows] for name in numbered]
