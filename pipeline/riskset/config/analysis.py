"""The keys that say what to fit and what to make of it."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from riskset.config.base import Section
from riskset.config.duration import Length
from riskset.config.study import Names, Statuses, Timing, listed

MOST_REPLICATES = 10_000


class Model(Section):
    formula: str | None = Field(default=None, description="Covariates, in Wilkinson's notation. Default: time only.")
    baseline: str = Field(default="intervals", description="'intervals' for one intercept each, or a formula in t.")
    link: Literal["logit", "cloglog", "exponential"] = Field(default="logit", description="The hazard's link function.")
    penalty: Literal["none", "firth"] = Field(
        default="none", description="firth keeps every estimate finite (logit only)."
    )
    missing: Literal["error", "drop"] = Field(
        default="error", description="What a missing value in a model's column does."
    )
    eligible: str | None = Field(default=None, description="An SQL condition; other rows cannot be censored.")
    by_interval: bool = Field(default=False, description="Fit a separate regression in each interval.")
    by_group: str | None = Field(default=None, description="Fit a separate regression for each value of this column.")


class Cause(Model):
    censored: Statuses = Field(default=[], description="The values of followup.censored that belong to this cause.")
    rule: str | None = Field(default=None, description="An SQL condition on the history that censors once it holds.")
    gaps: bool = Field(default=False, description="Censoring at a gap belongs to this cause. Default: the first cause.")
    timing: Timing | None = Field(default=None, description="When this cause acts. Default: followup.timing.")
    events_after_deviation: Literal["count"] | None = Field(
        default=None, description="Count an event although the rule was broken earlier in its interval."
    )
    numerator: str | None = Field(default=None, description="This cause's numerator. Default: weights.numerator.")


class Truncation(Section):
    percentiles: tuple[float, float] | None = Field(default=None, description="Truncate at these percentiles.")
    bounds: tuple[float, float] | None = Field(default=None, description="Truncate at these fixed values.")

    @model_validator(mode="after")
    def _one_pair(self) -> Self:
        pair = self.percentiles or self.bounds
        if pair is None or (self.percentiles and self.bounds):
            raise ValueError("give either percentiles, such as [1, 99], or bounds, such as [0.1, 10].")
        if not 0 <= pair[0] < pair[1] or (self.percentiles and pair[1] > 100):
            raise ValueError("give the lower value first, neither below 0 and no percentile above 100.")
        if self.percentiles and pair[1] <= 1:
            raise ValueError("percentiles run from 0 to 100: write [1, 99], not [0.01, 0.99].")
        return self


class Weights(Section):
    numerator: str = Field(default="1", description="The formula that stabilises the weights; '1' for time only.")
    truncate: Truncation | None = Field(
        default=None, description="Limits of the truncated columns. Default: percentiles 1, 99."
    )
    by: str | None = Field(
        default=None, description="A baseline column; the curve is also given for each of its values."
    )
    reference: str | bool | None = Field(
        default=None, description="The group or strategy that the others are compared with. Default: the first."
    )
    times: Annotated[list[Length], BeforeValidator(listed, json_schema_input_type=Length | list[Length])] = Field(
        default=[], description="The times to report, each an interval's end. Default: the last that all groups reach."
    )
    multipliers: list[Annotated[float, Field(ge=0, allow_inf_nan=True)]] = Field(
        default=[0.5, 0.75, 1.5, 2, 4],
        max_length=100,
        description="Of the censored's hazard, in the table sensitivity.",
    )
    balance: Names = Field(default=[], description="Columns whose balance is checked besides the model's own.")
    bootstrap: int = Field(
        default=0, ge=0, le=MOST_REPLICATES, description="Replicates, for percentile limits instead of normal ones."
    )
    seed: int = Field(default=0, ge=0, lt=2**63, description="The seed of the bootstrap.")

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.bootstrap == 1:
            raise ValueError("one bootstrap replicate gives no limits. Use about 200.")
        return self


class Diagnostics(Section):
    groups: Names | None = Field(
        default=None, description="Columns by which calibration is shown. Default: the model's own."
    )
