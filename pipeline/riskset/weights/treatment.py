"""The factors that treatment gives a weight: its own, and those of each strategy. A spell has one, in its first row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm import links
from riskset.glm.batch import Batch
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
    treated: Array
    untreated: Array
    odds: Array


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
            applies |= (own := rows.at_risk > 0)
            np.copyto(odds, predictor.odds(batch, rows), where=own)
        return Chances(applies, links.hazard(link, odds), links.staying(link, odds), odds)

    def observed(self, chances: Chances) -> Array:
        """The chance of what happened, or 1 where no model applies."""
        return np.where(chances.applies, np.where(self.is_treated, chances.treated, chances.untreated), 1)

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
            inverse = 1 / self.observed(self.chances)
            if strategy is not None:
                own = prescribed(self.batch, strategy, self.chances.applies)
                return np.where(np.isnan(own), 1, own * inverse) * self._multiplier
            return inverse * (self.observed(self._numerator) if stabilised else 1) * self._multiplier

    def slopes(self, stabilised: bool = False, strategy: int | None = None) -> Iterator[Slopes]:
        """Of `factors`."""
        treatment = self.treatment
        for models in [treatment.models, treatment.numerators][: 1 + (stabilised and strategy is None)]:
            for name, predictor in models.items():
                is_numerator = models is treatment.numerators
                chances = self._numerator if is_numerator else self.chances
                treated = links.log_hazard_slope(predictor.link, chances.odds)
                untreated = -links.log_staying_slope(predictor.link, chances.untreated)
                slope = np.where(self.is_treated, treated, untreated) * (1 if is_numerator else -1)
                if strategy is not None:
                    slope *= ~np.isnan(prescribed(self.batch, strategy, chances.applies))
                if treatment.target != "everyone":
                    slope += treated + untreated * (treatment.target == "overlap")
                by_row = np.zeros(self.batch.start[-1])
                by_row[self.batch.start[:-1]] = slope * (self.batch.facts[predictor.response.at_risk] > 0)
                yield Slopes(name, predictor.design, by_row, by_row)

    def is_impossible(self, strategy: int) -> Array:
        """Whether it prescribes a value whose fitted chance is 0, to somebody whom the target counts."""
        chance, own = self.batch.facts[f"chance_{strategy}"], self.chances
        lacks = ((chance > 0) & (own.odds == 0)) | ((chance < 1) & (own.odds == np.inf))
        return lacks & own.applies & (self._multiplier > 0)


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
    departs = prescribed(batch, strategy, opens | changes) == 0
    earlier = np.cumsum(departs) - departs
    has_followed = earlier == np.maximum.accumulate(earlier * opens)
    return Following(has_followed & ~departs, has_followed & departs)
