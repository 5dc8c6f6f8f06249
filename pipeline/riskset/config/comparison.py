"""The keys that go on from censoring weights to a comparison: treatment, strategies, trials and the outcome model."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from riskset.config.base import Section
from riskset.config.study import Names

MOST_STRATEGIES = 100


def _as_sql(value: Any) -> Any:
    return "NULL" if value is None else str(value) if isinstance(value, bool) else value


Strategy = Annotated[str, BeforeValidator(_as_sql, json_schema_input_type=str | float | bool | None)]


class Treatment(Section):
    column: str = Field(description="A column of the history with two values.")
    treated: str | bool | None = Field(default=None, description="The value that means treated. Default: the second.")
    assigned: Literal["at_baseline", "every_interval"] | None = Field(
        default=None, description="Whether the first value is kept. Needed if the treatment changes."
    )
    formula: str | None = Field(default=None, description="The confounders; '1' if treatment was randomised.")
    numerator: str = Field(default="1", description="The formula that stabilises the treatment weights.")
    baseline: str = Field(default="intervals", description="Of starting and continuing: 'intervals' or a formula in t.")
    link: Literal["logit", "cloglog"] = Field(default="logit", description="The link of the chance of treatment.")
    penalty: Literal["none", "firth"] = Field(default="none", description="firth keeps every estimate finite.")
    target: Literal["everyone", "treated", "overlap"] = Field(
        default="everyone", description="Whom the weighted arms stand for."
    )
    first_row: Literal["own", "pooled"] | None = Field(
        default=None, description="Whether first rows have the model initial, or go into starting. Default: own."
    )
    events_after_change: Literal["count"] | None = Field(
        default=None, description="Count an event although the treatment changed earlier in its interval."
    )
    values_after_change: Literal["use"] | None = Field(
        default=None, description="Take a value for a cause of a change that came earlier in its interval."
    )

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.penalty == "firth" and self.link != "logit":
            raise ValueError("penalty: firth needs link: logit.")
        if self.target != "everyone" and self.numerator.strip() != "1":
            raise ValueError(f"target: {self.target} takes no numerator. Remove one of them.")
        return self


class Trials(Section):
    eligible: str = Field(description="An SQL condition on the history; each row where it holds starts a trial.")
    analysis: Literal["per_protocol", "intention_to_treat"] = Field(
        description="Whether a trial ends before the first row with the other treatment."
    )
    horizon: int | None = Field(default=None, ge=1, le=10**9, description="Intervals that a trial is followed for.")
    unadjusted: Names = Field(
        default=[], description="Columns of treatment.formula that the outcome formula is meant to lack."
    )


class Outcome(Section):
    formula: str | None = Field(default=None, description="Its terms. Default: the strategy, treatment or weights.by.")
    baseline: str = Field(default="intervals", description="'intervals' for one intercept each, or a formula in t.")
    link: Literal["logit", "cloglog"] = Field(default="logit", description="cloglog gives hazard ratios.")
    weights: Literal["stabilized", "weight", "stabilized_truncated", "weight_truncated"] = Field(
        default="stabilized", description="The kind of weight that its rows have."
    )

    @property
    def is_stabilised(self) -> bool:
        return self.weights.startswith("stabilized")

    @property
    def is_truncated(self) -> bool:
        return self.weights.endswith("truncated")


def treatment_problems(treatment: Treatment, trials: Trials | None, has_strategies: bool) -> Iterator[str]:
    changes = trials is not None or treatment.assigned == "every_interval"
    if treatment.formula is None and not (trials and trials.analysis == "intention_to_treat"):
        yield "treatment.formula is missing. List the confounders, or write '1' if treatment was randomised."
    if changes and treatment.target != "everyone":
        yield f"treatment.target: {treatment.target} needs treatment that is assigned at_baseline, and no trials."
    if not changes and treatment.first_row:
        yield "treatment.first_row needs assigned: every_interval. Set that, or remove it."
    if trials and (treatment.assigned == "at_baseline" or treatment.first_row == "own"):
        yield "trials read the treatment in every interval, with first rows pooled. Remove assigned and first_row."
    if trials and has_strategies:
        yield "strategies and trials cannot be combined: a trial's arms are its strategies. Remove one of them."
