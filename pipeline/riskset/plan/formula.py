"""Wilkinson's notation, parsed into terms. A formula is never run as Python: each factor becomes SQL."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, NamedTuple, NoReturn

from riskset.config import quoting
from riskset.config.quoting import literal
from riskset.errors import ConfigError, suggestion

T = "first_t"
MOST_TERMS, MOST_KNOTS = 2_000, 30
HARRELL_QUANTILES = {
    3: (0.1, 0.5, 0.9),
    4: (0.05, 0.35, 0.65, 0.95),
    5: (0.05, 0.275, 0.5, 0.725, 0.95),
    6: (0.05, 0.23, 0.41, 0.59, 0.77, 0.95),
    7: (0.025, 0.1833, 0.3417, 0.5, 0.6583, 0.8167, 0.975),
}
FUNCTIONS = {"I": "", "log": "ln", "log2": "log2", "log10": "log10", "sqrt": "sqrt", "exp": "exp", "abs": "abs"}
FROM_R = {"factor": "C(x)", "as.factor": "C(x)", "ln": "log(x)", **dict.fromkeys(["ns", "bs", "poly"], "rcs(x, 4)")}
COMPARISONS = {"==": "=", "!=": "<>", "<=": "<=", ">=": ">=", "<": "<", ">": ">"}
TOKEN = re.compile(
    r"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<name>[^\W\d][\w.]*|`[^`]+`)"""
    r"""|(?P<text>'[^']*'|"[^"]*")|(?P<symbol>\*\*|[=!<>]=|\S)""",
)


@dataclass(frozen=True)
class Expression:
    """One factor as written. Two spellings of the same thing are equal."""

    name: str = field(compare=False)
    sql: str = field(compare=False)
    identity: str
    columns: tuple[str, ...] = field(compare=False)
    numbers: tuple[str, ...] = field(compare=False)  # the columns that it does arithmetic on
    uses_t: bool = field(compare=False)
    kind: Literal["plain", "category", "spline"] = "plain"
    reference: str | None = field(default=None, compare=False)
    knots: int | tuple[float, ...] | None = None

    @property
    def of_time(self) -> bool:
        return self.uses_t and not self.columns


Written = tuple[Expression, ...]


class Formula(NamedTuple):
    terms: list[Written]
    implied: set[frozenset[Expression]]  # terms that only a * or a power brought in


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def parse(text: str, key: str) -> Formula:
    try:
        return _Parser(text, key).formula()
    except RecursionError:
        raise ConfigError(f"{key} is nested too deeply. Simplify it.") from None


def column(name: str) -> Expression:
    """What a formula of this one name would hold."""
    return parse(f"`{name}`", name).terms[0][0]


def distinct(terms: Iterable[Written]) -> list[Written]:
    first: dict[frozenset[Expression], Written] = {}
    for term in terms:
        first.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
    return list(first.values())


def _column(name: str) -> str:
    """A factor that mixes t with a column makes every spell one interval long."""
    return T if name.lower() == "t" else quoting.column(name)


class _Parser:
    def __init__(self, text: str, key: str) -> None:
        self.text, self.key, self.at = text, key, 0
        self.tokens = [_Token(str(m.lastgroup), m.group(), *m.span()) for m in TOKEN.finditer(text)]
        self.tokens.append(_Token("end", "", len(text), len(text)))
        self.implied: set[frozenset[Expression]] = set()
        self.names: list[str] = []
        self.numbers: list[str] = []

    def formula(self) -> Formula:
        if "~" in (token.text for token in self.tokens[1:]):
            self.fail("give only what follows the ~, as the section says what is modelled")
        self.take("~")
        terms = self.sum() if self.next.kind != "end" else []
        if self.next.kind != "end":
            self.fail("expected + between terms. Put arithmetic in I(), and a name with spaces in `backticks`")
        return Formula(sorted((term for term in terms if term), key=len), self.implied)

    # Terms.

    def sum(self) -> list[Written]:
        terms = self.product()
        while operator := self.take("+", "-"):
            others = self.product()
            if operator == "-" and () in others:
                self.fail("the intercept belongs to the baseline and cannot be removed")
            removed = set(map(frozenset, others))
            kept = terms + others if operator == "+" else [term for term in terms if frozenset(term) not in removed]
            terms = self.limited(kept)
        return distinct(terms)

    def product(self) -> list[Written]:
        terms = self.interaction()
        while self.take("*"):
            others = self.interaction()
            terms = distinct([*terms, *others, *self.crossed(terms, others)])
            self.implied.update(map(frozenset, terms))
        return terms

    def interaction(self) -> list[Written]:
        terms = self.group()
        while self.take(":"):
            terms = self.crossed(terms, self.group())
        return terms

    def group(self) -> list[Written]:
        if self.take("("):
            terms = self.sum()
            self.expect(")")
        else:
            terms = [()] if self.take("1") else [(self.factor(),)]
        if self.take("**", "^"):
            if len(terms) < 2 or self.next.text not in ("2", "3", "4"):
                self.fail("to raise a number to a power, write I(x**2)")
            base = terms
            for _ in range(int(self.advance().text) - 1):
                terms = distinct([*terms, *self.crossed(terms, base)])
            self.implied.update(map(frozenset, terms))
        return terms

    def crossed(self, some: list[Written], others: list[Written]) -> list[Written]:
        self.limited(some * len(others))
        return distinct(one + other for one in some for other in others)

    def limited(self, terms: list[Written]) -> list[Written]:
        if len(terms) > MOST_TERMS:
            self.fail(f"it expands to more than {MOST_TERMS:,} terms. Use + where you do not mean every interaction")
        return terms

    # Factors.

    def factor(self) -> Expression:
        if self.next.kind != "name":
            self.fail("expected a column's name. Put one that starts with a digit in `backticks`")
        start, called = self.next.start, self.next.text if self.tokens[self.at + 1].text == "(" else None
        self.names, self.numbers = [], []
        if called not in ("C", "rcs"):
            return self.expression(self.operand(), start)
        self.at += 2
        inner_start = self.next.start
        sql = self.comparison()
        if called == "C":
            found = replace(self.expression(sql, inner_start), kind="category", reference=self.reference())
            self.expect(")")
            return found
        self.expect(",", "rcs needs its knots: rcs(x, 4) or rcs(x, [1, 5, 9])")
        knots = self.knots()
        self.expect(")")
        return replace(self.expression(self.number(sql), start), kind="spline", knots=knots)

    def expression(self, sql: str, start: int) -> Expression:
        if not self.names:
            self.fail("a term must use a column or t")
        name = self.text[start : self.tokens[self.at - 1].end].replace("`", "")
        columns = tuple(dict.fromkeys(name for name in self.names if name.lower() != "t"))
        identity = sql.removesuffix("::DOUBLE")
        uses_t = "t" in map(str.lower, self.names)
        return Expression("t" if name == "T" else name, sql, identity, columns, tuple(self.numbers), uses_t)

    def reference(self) -> str | None:
        if not self.take(","):
            return None
        for word in ("ref", "="):
            self.expect(word, "write C(x, ref='a')")
        if self.next.kind in ("text", "name"):
            return self.advance().text.strip("'\"")
        return (self.take("-") or "") + self.digits()

    def knots(self) -> int | tuple[float, ...]:
        if not self.take("["):
            if self.next.text not in map(str, HARRELL_QUANTILES):
                self.fail("rcs takes 3 to 7 knots, or a list of them")
            return int(self.advance().text)
        knots: list[float] = []
        while not knots or self.take(","):
            knots.append(float((self.take("-") or "") + self.digits()))
        self.expect("]")
        if not 3 <= len(knots) <= MOST_KNOTS or any(a >= b for a, b in pairwise(knots)):
            self.fail(f"rcs needs 3 to {MOST_KNOTS} knots in increasing order")
        return tuple(knots)

    # Arithmetic, as SQL.

    def comparison(self) -> str:
        sql = self.arithmetic()
        operator = self.take(*COMPARISONS)
        return f"({sql} {COMPARISONS[operator]} {self.arithmetic()})" if operator else sql

    def arithmetic(self, operators: tuple[str, str] = ("+", "-")) -> str:
        part = self.power if "*" in operators else lambda: self.arithmetic(("*", "/"))
        sql = part()
        while operator := self.take(*operators):
            sql = f"({self.number(sql)} {operator} {self.number(part())})"
        return sql

    def power(self) -> str:
        if self.take("-"):
            return f"(- {self.number(self.power())})"
        sql = self.operand()
        return f"pow({self.number(sql)}, {self.number(self.power())})" if self.take("**", "^") else sql

    def operand(self) -> str:
        if self.next.kind == "number":
            return literal(float(self.digits()))
        if self.next.kind == "text":
            return literal(self.advance().text[1:-1])
        function = "I"
        if self.next.kind == "name":
            function = self.advance().text
            if self.next.text != "(":
                self.names.append(function.strip("`"))
                return _column(self.names[-1])
            if function not in FUNCTIONS:
                known = [*FUNCTIONS, "C", "rcs"]
                hint = (
                    f" Write {FROM_R[function]}."
                    if function in FROM_R
                    else suggestion(function, set(known) - {function})
                )
                self.fail(
                    f"{function}() cannot be used here.{hint} A formula knows "
                    f"{', '.join(known)}; anything else can be an SQL expression under history"
                )
        self.expect("(", "expected a column or a number")
        sql = self.comparison()
        self.expect(")")
        return f"{FUNCTIONS[function]}({self.number(sql)})" if FUNCTIONS[function] else sql

    def number(self, sql: str) -> str:
        self.numbers += [name for name in self.names if _column(name) == sql]
        return f"{sql}::DOUBLE"

    # Tokens.

    @property
    def next(self) -> _Token:
        return self.tokens[self.at]

    def advance(self) -> _Token:
        self.at += 1
        return self.tokens[self.at - 1]

    def take(self, *texts: str) -> str | None:
        return self.advance().text if self.next.text in texts else None

    def expect(self, text: str, problem: str | None = None) -> None:
        if not self.take(text):
            self.fail(problem or f"expected {text}")

    def digits(self) -> str:
        if self.next.kind != "number" or not math.isfinite(float(self.next.text)):
            self.fail("expected a number")
        return self.advance().text

    def fail(self, problem: str) -> NoReturn:
        near = self.text[max(self.next.start - 25, 0) : self.next.end + 15].strip()
        raise ConfigError(f"{self.key}, near '{near}': {problem}.")
