"""A formula's terms, and the parameters that they stand for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple

from riskset.engine.totals import Array

NUMERIC = -1
INTERVAL = "C(t)"

Indicator = tuple[str, int]  # a variable, and the level that it must have (or NUMERIC for its value)


@dataclass(frozen=True)
class Factor:
    name: str
    variables: tuple[str, ...]  # several for a spline
    of_time: bool
    levels: tuple[str, ...] | None = None
    reference: int = 0
    binary: bool = False
    identity: str = ""  # of the expression; a spline shares it with the plain number, which it spans

    @property
    def level_count(self) -> int:
        """How many cells it splits rows into; 0 if it is continuous."""
        return len(self.levels) if self.levels is not None else 2 * self.binary

    def label(self, level: int) -> str:
        return f"{self.name}[{level if self.levels is None else self.levels[level]}]"


Term = tuple[Factor, ...]


class Parameter(NamedTuple):
    """Its column is the product of a part that is constant within a spell, and a part that depends on t alone."""

    name: str
    term: int
    of_spell: tuple[Indicator, ...]
    of_time: tuple[Indicator, ...]


class Scale(NamedTuple):
    centre: float
    spread: float
    reach: float  # the furthest that a value lies from the centre


@dataclass(frozen=True)
class Space:
    """The variables that terms are made of."""

    index: Mapping[str, int]  # each spell variable's number in Batch.values
    scales: Mapping[str, Scale]
    of_time: Mapping[str, Array]  # each time variable's value in every interval
    lengths: Array  # of the intervals
    flags: frozenset[str] = frozenset()  # variables that are seldom 1 and otherwise 0, where there are many such


def term_name(term: Term) -> str:
    return ":".join(factor.name for factor in term) or "intercept"


def has_interval_intercepts(terms: Sequence[Term]) -> bool:
    return [factor.variables for factor in terms[0]] == [(INTERVAL,)]


def spanned(margin: Sequence[Factor], terms: Sequence[Term]) -> bool:
    """Whether `terms`, which start with the baseline, already hold every column of `margin`."""
    if not margin or (has_interval_intercepts(terms) and all(factor.of_time for factor in margin)):
        return True
    return any(_spans(term, margin) for term in terms)


def _spans(term: Sequence[Factor], margin: Sequence[Factor]) -> bool:
    def holds(own: Factor, factor: Factor) -> bool:
        is_its_spline = len(own.variables) > len(factor.variables) == 1 and factor.levels is None
        return own.variables == factor.variables or (is_its_spline and own.identity == factor.identity)

    same_numbers = sum(own.levels is None for own in term) == sum(factor.levels is None for factor in margin)
    return same_numbers and all(any(holds(own, factor) for own in term) for factor in margin)


def most_parameters(term: Term) -> int:
    return prod(len(factor.levels or factor.variables) for factor in term)


def parameters(terms: Sequence[Term], present: Mapping[str, Array], live: Mapping[str, Array]) -> Iterator[Parameter]:
    """Every term's parameters, for the levels that are `present`. A reference must be among the `live` ones."""
    for number, term in enumerate(terms):
        earlier = terms[:number]
        contrasted = [
            number > 0 and factor.levels is not None and spanned([f for f in term if f is not factor], earlier)
            for factor in term
        ]
        choices = [list(_columns(f, present, live, c)) for f, c in zip(term, contrasted, strict=True)]
        # The cells of a:b add up to the intercept, so without a or b one cell has to be the reference.
        one_too_many = (
            number > 0
            and not any(contrasted)
            and any(factor.levels is not None for factor in term)
            and spanned([factor for factor in term if factor.levels is None], earlier)
        )
        references = [_reference(f, present, live) if f.levels is not None else NUMERIC for f in term]
        for chosen in product(*choices):
            if one_too_many and [level for _, (_, level) in chosen] == references:
                continue
            parts = [(factor.of_time, indicator) for factor, (_, indicator) in zip(term, chosen, strict=True)]
            yield Parameter(
                ":".join(label for label, _ in chosen) or "intercept",
                number,
                tuple(sorted(indicator for of_time, indicator in parts if not of_time)),
                tuple(sorted(indicator for of_time, indicator in parts if of_time)),
            )


def _reference(factor: Factor, present: Mapping[str, Array], live: Mapping[str, Array]) -> int:
    (variable,) = factor.variables
    candidates = live[variable] if live[variable].any() else present[variable]
    return factor.reference if candidates[factor.reference] else int(candidates.argmax())


def _columns(
    factor: Factor, present: Mapping[str, Array], live: Mapping[str, Array], contrasted: bool
) -> Iterator[tuple[str, Indicator]]:
    if factor.levels is None:
        for number, variable in enumerate(factor.variables, 1):
            yield f"{factor.name}[{number}]" if len(factor.variables) > 1 else factor.name, (variable, NUMERIC)
        return
    (variable,) = factor.variables
    reference = _reference(factor, present, live) if contrasted else None
    for level in present[variable].nonzero()[0].tolist():
        if level != reference:
            yield factor.label(level), (variable, level)
