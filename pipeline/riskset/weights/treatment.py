"""The factors that treatment gives a weight: its own, and those of each strategy. A spell has one, in its first row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm import links
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled
from riskset.glm.predictor import Predictor
from riskset.weights.gradient import Slopes


@dataclass(frozen=True)
class Treatment:
    models: Mapping[str, Predictor] = field(default_factory=dict)
    numerators: Mapping[str, Predictor] = field(default_factory=dict)
    target: str = "everyone"


class Chances(NamedTuple):
    """By spell, from whichever model applies."""

    applies: Array
    odds: Array
    observed: Array  # the chance of what happened, or 1 where no model applies
    link: int

    @property
    def treated(self) -> Array:
        return links.hazard(self.link, self.odds)

    @property
    def untreated(self) -> Array:
        return links.staying(self.link, self.odds)


class Assignment:
    """The treatment of one batch's spells, and its fitted chances."""

    def __init__(self, batch: Batch, treatment: Treatment) -> None:
        self.batch, self.treatment = batch, treatment

    @cached_property
    def is_treated(self) -> Array:
        return self.batch.facts["treated"] > 0

    @cached_property
    def chances(self) -> Chances:
        return self._chances(self.treatment.models)

    @cached_property
    def _numerator(self) -> Chances:
        return self._chances(self.treatment.numerators)

    def _chances(self, models: Mapping[str, Predictor]) -> Chances:
        batch, link = self.batch.first_rows(), links.LOGIT
        applies, odds = np.zeros(len(batch), bool), np.ones(len(batch))
        for predictor in models.values():
            rows, link = predictor.response.rows(batch), predictor.link
            _choose(rows.at_risk, predictor.odds(batch, rows), applies, odds)
        observed = _either(self.is_treated, links.hazard(link, odds), links.staying(link, odds), applies, 1.0)
        return Chances(applies, odds, observed, link)

    @cached_property
    def _multiplier(self) -> Array | float:
        own, target = self.chances, self.treatment.target
        if target == "everyone":
            return 1.0
        return np.where(own.applies, own.treated * (own.untreated if target == "overlap" else 1), 1)

    def factors(self, stabilised: bool = False, strategy: int | None = None) -> Array:
        if not self.treatment.models:
            return np.ones(len(self.batch))
        with np.errstate(divide="ignore", invalid="ignore"):
            inverse = 1 / self.chances.observed
            if strategy is not None:
                own = prescribed(self.batch, strategy, self.chances.applies)
                return np.where(np.isnan(own), 1, own * inverse) * self._multiplier
            return inverse * (self._numerator.observed if stabilised else 1) * self._multiplier

    def slopes(self, stabilised: bool = False, strategy: int | None = None) -> Iterator[Slopes]:
        """Of `factors`."""
        treatment = self.treatment
        for models in filter(None, [treatment.models, treatment.numerators][: 1 + (stabilised and strategy is None)]):
            is_numerator = models is treatment.numerators
            chances = self._numerator if is_numerator else self.chances
            treated = links.log_hazard_slope(chances.link, chances.odds)
            untreated = -links.log_staying_slope(chances.link, chances.untreated)
            slope = _either(self.is_treated, treated, untreated, chances.applies, 0.0) * (1 if is_numerator else -1)
            if strategy is not None:
                slope *= ~np.isnan(prescribed(self.batch, strategy, chances.applies))
            if treatment.target != "everyone":
                slope += treated + untreated * (treatment.target == "overlap")
            for name, predictor in models.items():
                by_row = by_spell = slope * (self.batch.facts[predictor.response.at_risk] > 0)
                if self.batch.start[-1] > len(self.batch):
                    by_row = np.zeros(self.batch.start[-1])
                    by_row[self.batch.start[:-1]] = by_spell
                yield Slopes(name, predictor.design, by_row, by_row)

    def is_impossible(self, strategy: int) -> Array:
        """Whether it prescribes a value whose fitted chance is 0, to somebody whom the target counts."""
        chance, own = self.batch.facts[f"chance_{strategy}"], self.chances
        lacks = ((chance > 0) & (own.odds == 0)) | ((chance < 1) & (own.odds == np.inf))
        return lacks & own.applies & (self._multiplier > 0)


@compiled
def _choose(at_risk: Array, own: Array, applies: Array, odds: Array) -> None:
    for s in range(len(odds)):
        applies[s], odds[s] = applies[s] | (at_risk[s] > 0), own[s] if at_risk[s] > 0 else odds[s]


@compiled
def _either(is_treated: Array, treated: Array, untreated: Array, applies: Array, otherwise: float) -> Array:
    chosen = np.empty(len(treated))
    for s in range(len(chosen)):
        one, other = treated[s], untreated[s]
        chosen[s] = (one if is_treated[s] else other) if applies[s] else otherwise
    return chosen


def prescribed(batch: Batch, strategy: int, applies: Array) -> Array:
    """The chance that it gives to the treatment that was taken; NaN where it leaves that to usual care."""
    chance = batch.facts[f"chance_{strategy}"]
    return np.where(applies, np.where(batch.facts["treated"] > 0, chance, 1 - chance), np.nan)


class Following(NamedTuple):
    """By spell."""

    follows: Array
    leaves: Array  # whether its person followed the strategy until its start, and no longer


def following(batch: Batch, strategy: int, changes: bool) -> Following:
    """Where treatment `changes` it counts in every row, and otherwise in a person's first."""
    opens = batch.opens
    departs = (batch.facts[f"chance_{strategy}"] == 1 - batch.facts["treated"]) & (opens | changes)
    earlier = np.cumsum(departs) - departs
    has_followed = earlier == np.maximum.accumulate(earlier * opens)
    return Following(has_followed & ~departs, has_followed & departs)
