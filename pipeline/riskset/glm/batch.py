"""Spells as arrays, and sums over all the batches of a cohort."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.values import Values

T = TypeVar("T")

ROWS_IN_A_PIECE = 1 << 18


def opening(keys: Array) -> Array:
    """Whether each differs from the one before."""
    opens = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=opens[1:])
    return opens


class Stretches(NamedTuple):
    """Unbroken stretches of observation, from a share of one interval to a share of another."""

    person: Array
    unit: Array
    curve: Array  # that it counts in: 0 for everyone's, or its group's number from 1
    entry: Array
    entry_share: Array
    exit: Array
    exit_share: Array
    outcome: Array
    people: Array  # how many share it
    weight: Array
    key: Array

    def where(self, chosen: Array) -> "Stretches":
        kept = chosen.nonzero()[0]
        return self if len(kept) == len(chosen) else Stretches(*(column.take(kept) for column in self))

    def split(self, before: Array, by_person: bool) -> list["Stretches"]:
        """Before each of these units or people."""
        cuts = [0, *(self.person if by_person else self.unit).searchsorted(before).tolist(), len(self.unit)]
        return [Stretches(*(column[begin:end] for column in self)) for begin, end in pairwise(cuts)]


@dataclass(frozen=True)
class Batch:
    """Whole people, each with their spells in time order.

    Intervals are counted from 0. Laid end to end, the rows of spell s are start[s] to start[s + 1].
    """

    person: Array
    unit: Array  # the independent unit: the cluster, or else the person
    first: Array
    start: Array
    outcome: Array  # how the last interval ends: k for the k-th cause, -k for the k-th event, else 0
    values: Values
    facts: Mapping[str, Array]  # what responses are made of
    count: Array  # how many people share this path
    weight: Array  # their summed weight
    row_weights: Array | None = None  # which multiply those, and are positive in the rows at risk
    exposure: Array | None = None  # time observed in the last interval
    length: Array | None = None  # the interval's length, where that depends on the person's calendar
    key: Array | None = None  # a hash of the unit's id
    stretches: Stretches | None = None
    is_resampled: bool = False  # whether some weights may be 0
    is_spread: bool = False  # whether its units go on in other batches, where their keys identify them

    def __len__(self) -> int:
        return len(self.first)

    @property
    def intervals(self) -> Array:
        """Each row's interval."""
        return np.arange(self.start[-1]) + self.by_row(self.first - self.start[:-1])

    @property
    def lengths(self) -> Array:
        return self.start[1:] - self.start[:-1]

    @property
    def opens(self) -> Array:
        """Whether each spell is its person's first."""
        return opening(self.person)

    @property
    def units(self) -> Array:
        return self.unit[opening(self.unit)]

    @property
    def keys(self) -> Array:
        assert self.key is not None
        return self.key

    def first_rows(self) -> "Batch":
        return self if self.start[-1] == len(self) else replace(self, start=np.arange(len(self) + 1))

    def first_rows_of(self, spells: Array, facts: Iterable[str]) -> "Batch":
        """With only these facts."""
        start, known = np.arange(len(spells) + 1), {name: self.facts[name].take(spells) for name in facts}
        own = self.at(spells, self._by_spell)
        return replace(self, **own, values=self.values.at(spells), start=start, facts=known, stretches=None)

    def at(self, spells: Array, names: Container[str]) -> dict[str, Any]:
        """Some columns in these spells. Fresh memory is slow, so what is the same in all, or twice, is not copied."""
        columns, taken = {name: own for name, own in self._by_spell.items() if name in names}, dict[int, Array]()
        for key, own in {id(own): own for own in columns.values()}.items():
            is_constant = 0 < len(spells) <= len(own) and own[0] == own[-1] and own.min() == own.max()
            taken[key] = own[: len(spells)] if is_constant else own.take(spells)
        return {name: taken[id(own)] for name, own in columns.items()}

    @property
    def _by_spell(self) -> dict[str, Array]:
        return {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray) and name != "start"}

    def by_row(self, by_spell: Array) -> Array:
        return by_spell.copy() if self.start[-1] == len(self) else np.repeat(by_spell, self.lengths)

    def last_rows(self, by_row: Array) -> Array:
        return by_row if self.start[-1] == len(self) else by_row.take(self.start[1:] - 1)

    def pieces(self, most_units: int = ROWS_IN_A_PIECE) -> Iterator["Batch"]:
        """Smaller batches, with their stretches. Their rows' numbers stay in the processor's cache."""
        whole = self.person if self.is_spread else self.unit
        opens = opening(whole).nonzero()[0]
        # A trial's row has few numbers of its own.
        rows = self.start[-1] + self.facts.get("trial_length", self.first[:0]).sum() // 2
        most_units = min(most_units, len(opens) // (rows // ROWS_IN_A_PIECE + 1) + 1)
        cuts = opens[most_units::most_units]
        observed = self.stretches.split(whole[cuts], self.is_spread) if self.stretches else [None] * (len(cuts) + 1)
        for (begin, end), stretches in zip(pairwise([0, *cuts, len(self)]), observed, strict=True):
            own: dict[str, Any] = {name: one[begin:end] for name, one in self._by_spell.items()}
            yield replace(
                self,
                **own,
                start=self.start[begin : end + 1] - self.start[begin],
                values=self.values.between(begin, end),
                facts={name: fact[begin:end] for name, fact in self.facts.items()},
                stretches=stretches,
            )


class Batches(Protocol):
    def total(self, function: Callable[..., T], *arguments: Any) -> T:
        """The sum of function(batch, *arguments) over all batches, in a fixed order."""
        ...
