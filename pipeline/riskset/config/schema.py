"""A whole config."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ByteSize, Field, field_validator, model_validator

from riskset.config.analysis import Cause, Diagnostics, Model, Weights
from riskset.config.base import Section
from riskset.config.comparison import MOST_STRATEGIES, Outcome, Strategy, Treatment, Trials, treatment_problems
from riskset.config.duration import Length, duration
from riskset.config.source import Sourced
from riskset.config.study import Covariates, Followup, Intervals, Measurements, Records
from riskset.findings import Severity


def _one_or_more(sections: Any) -> Any:
    return [sections] if isinstance(sections, dict) else sections


class TimeUnit(Section):
    name: str = Field(min_length=1, max_length=40, description="The unit's name, such as years.")
    length: Length | None = Field(
        default=None, description="How long one is. Default: 1, or with dates what its name says."
    )

    @field_validator("length")
    @classmethod
    def _above_zero(cls, length: Length | None) -> Length | None:
        if length is not None and duration(length).amount <= 0:
            raise ValueError("must be above 0.")
        return length


def as_time_unit(unit: Any) -> Any:
    """`years` and `years=365.25` are short for the keys."""
    if not isinstance(unit, str):
        return unit
    return dict(zip(("name", "length"), map(str.strip, unit.split("=", 1)), strict=False))


class Resources(Section):
    memory_limit: ByteSize | None = Field(default=None, description="For the whole run, DuckDB and Python together.")
    threads: int | None = Field(
        default=None, ge=1, le=1024, description="Default: every core that the process may use."
    )
    temp_directory: Path | None = Field(
        default=None, description="Where scratch files go; shared storage on a cluster."
    )
    scheduler: str | None = Field(default=None, description="The address of a Dask scheduler. Default: run locally.")
    parts: int | None = Field(
        default=None, ge=1, le=100_000, description="Parts to split the cohort in. Default: by memory."
    )
    batch_rows: int = Field(default=1_000_000, ge=1, description="Person-periods that one thread takes at a time.")
    spells: Literal["copy", "parquet"] = Field(default="copy", description="Keep spells in the output, or beside it.")


class Config(Section):
    output: Path | None = Field(default=None, description="The DuckDB file that receives the results.")
    output_schema: str = Field(default="main", alias="schema", description="The schema that receives the results.")
    report: Path | None = Field(default=None, description="Also write the HTML report to this file.")
    time_unit: Annotated[
        TimeUnit | None, BeforeValidator(as_time_unit, json_schema_input_type=str | TimeUnit | None)
    ] = Field(default=None, description="The unit in which the report shows time: a name, or a name and a length.")
    as_of: float | date | datetime | None = Field(
        default=None, description="End follow-up here and ignore all later data."
    )
    fail_on: Severity | None = Field(default=None, description="Publish nothing if a finding is at least this severe.")
    skip_unchanged: bool = Field(
        default=False, description="Do nothing if inputs, config and version are as last time."
    )
    lock_timeout: float = Field(
        default=30, ge=0, description="Seconds to wait for a database that another process holds."
    )
    similar_levels: Literal["merge", "keep"] | None = Field(
        default=None, description="Whether text that differs only in letter case or spaces is one value."
    )
    t_means: Literal["interval"] | None = Field(
        default=None, description="That t is the interval's number, although the data have a column t."
    )

    followup: Followup
    intervals: Intervals | None = None
    covariates: Annotated[list[Covariates], BeforeValidator(_one_or_more)] = Field(
        default=[], description="Tables with a row a person, whose columns join the follow-up's."
    )
    measurements: Annotated[list[Measurements], BeforeValidator(_one_or_more)] = Field(
        default=[], description="Dated values, carried forward."
    )
    records: dict[str, Records] = Field(default={}, description="Dated events, summed up over a look-back window.")
    history: dict[str, str] = Field(default={}, description="Named SQL expressions; each may use earlier ones.")
    model: Model = Field(default_factory=Model)
    models: dict[str, Model] = Field(
        default={}, description="Named alternatives; each takes its unset keys from model."
    )
    causes: dict[str, Cause] = Field(default={}, description="Causes of censoring, in their order within an interval.")
    weights: Weights | None = None
    treatment: Treatment | None = None
    strategies: dict[str, Strategy] = Field(
        default={},
        max_length=MOST_STRATEGIES,
        description="Each an SQL expression for the chance of treatment that it prescribes, or NULL for usual care.",
    )
    trials: Trials | None = None
    outcome: Outcome | None = None
    diagnostics: Diagnostics = Field(default_factory=Diagnostics)
    resources: Resources = Field(default_factory=Resources)

    @property
    def sources(self) -> list[Sourced]:
        return [self.followup, *self.covariates, *self.measurements, *self.records.values()]

    @property
    def named_models(self) -> dict[str, Model]:
        """The causes, or else the alternatives, or else the one model, with unset keys taken from `model`."""
        inherited = self.model.model_dump(exclude_unset=True)
        named: dict[str, Model] = {**self.causes, **self.models}
        return {
            name: own.model_copy(update={k: v for k, v in inherited.items() if k not in own.model_fields_set})
            for name, own in named.items()
        } or {"censoring": self.model}

    @property
    def treatment_changes(self) -> bool:
        return bool(self.trials or (self.treatment and self.treatment.assigned == "every_interval"))

    @property
    def compared(self) -> str | None:
        """The column whose values the risks are given for."""
        if self.treatment:
            return "strategy" if self.strategies else self.treatment.column.strip()
        return self.weights.by.strip() if self.weights and self.weights.by else None

    @model_validator(mode="before")
    @classmethod
    def _imply_weights(cls, keys: Any) -> Any:
        is_implied = isinstance(keys, dict) and any(keys.get(key) is not None for key in ("treatment", "outcome"))
        return keys | {"weights": {}} if is_implied and keys.get("weights") is None else keys

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        problems = [*self._grid_problems(), *self._cause_problems(), *self._timing_problems()]
        problems += self._comparison_problems()
        if self.followup.id is None and self.sources[1:]:
            problems.append("followup.id is missing. Other tables are joined by it.")
        for name, model in self.named_models.items():
            problems += [f"{self.key_of(name)}: {problem}" for problem in self.model_problems(model)]
        if problems:
            raise ValueError("\n".join(problems))
        return self

    def key_of(self, model: str) -> str:
        """Where the config says what a model is."""
        return f"causes.{model}" if self.causes else f"models.{model}" if self.models else "model"

    def _grid_problems(self) -> list[str]:
        layout, grid = self.followup.layout, self.intervals
        if grid is None:
            return [] if layout == "periods" else ["intervals is missing. Give a width or breaks."]
        if layout == "periods" and grid.breaks:
            return ["intervals.breaks cannot regroup person-period rows. Remove it, or use entry and exit."]
        if layout == "visits" and not (grid.breaks or grid.horizon or self.followup.status):
            return ["A schedule of visits needs an end. Give intervals.horizon or breaks, or followup.status."]
        return []

    def _timing_problems(self) -> list[str]:
        wrong, right = ("end", "start") if self.followup.censored_exit == "last_seen" else ("start", "end")
        sections = {"followup": self.followup, **{f"causes.{name}": cause for name, cause in self.causes.items()}}
        return [
            f"{key}.timing: with this censored_exit, an exit on a boundary is at its interval's {right}. Write {right}."
            for key, section in sections.items()
            if getattr(section, "timing") == wrong  # noqa: B009
        ]

    def _cause_problems(self) -> list[str]:
        if self.causes and self.models:
            return ["causes and models cannot be combined. Compare the models of one cause in a config of its own."]
        by_rule = [cause.rule is not None for cause in self.causes.values()]
        problems = [
            f"causes.{name}: give it either a rule, or status values under censored (or gaps: true)."
            for name, cause in self.causes.items()
            if (cause.rule is not None) == bool(cause.censored or cause.gaps)
        ]
        if by_rule != sorted(by_rule):
            problems.append("causes: a rule censors at an interval's end, so list causes with a rule last.")
        if sum(cause.gaps for cause in self.causes.values()) > 1:
            problems.append("causes: only one cause can have gaps: true.")
        status_free_visits = self.followup.layout == "visits" and not self.followup.status
        if by_rule and all(by_rule) and (self.followup.censors_gaps or status_free_visits):
            problems.append("causes: gaps and missed visits need a cause. List one with gaps: true before the rules.")
        return problems

    def _comparison_problems(self) -> list[str]:
        treatment, weights = self.treatment, self.weights or Weights()
        conflicts = {
            "strategies and trials need a treatment. Name its column.": not treatment
            and (self.strategies or self.trials),
            "trials need an outcome model. Give outcome.formula.": self.trials and not self.outcome,
            "outcome needs an event. List its status under followup.event.": self.outcome and not self.followup.event,
            "weights.by cannot go with treatment, whose strategies are the groups. Choose a subgroup with "
            "followup.where.": treatment and weights.by,
            "weights.reference names a value of weights.by or a strategy, and there is neither.": weights.reference
            is not None
            and not self.compared,
            "treatment.penalty: firth cannot take followup.sampling_weight. Remove one of them.": treatment
            and treatment.penalty == "firth"
            and self.followup.sampling_weight,
        }
        problems = [problem for problem, present in conflicts.items() if present]
        return problems + (list(treatment_problems(treatment, self.trials, bool(self.strategies))) if treatment else [])

    def model_problems(self, model: Model) -> list[str]:
        followup, exponential = self.followup, model.link == "exponential"
        conflicts = {
            "penalty: firth needs link: logit.": model.penalty == "firth" and model.link != "logit",
            "penalty: firth cannot take followup.sampling_weight, as its errors assume independent, unweighted "
            "rows. Remove one of them.": model.penalty == "firth" and followup.sampling_weight,
            "link: exponential needs exact times, which followup.interval and followup.visit do not give. "
            "Use link: cloglog.": exponential and followup.exit is None,
            "link: exponential counts the time until an event, so it cannot take ties: event_first.": exponential
            and followup.ties == "event_first",
            "a rule censors only at an interval's end, so it cannot take link: exponential. Give it link: logit.": (
                exponential and isinstance(model, Cause) and model.rule
            ),
            "by_interval gives every interval its own intercept. Remove baseline.": model.by_interval
            and model.baseline != "intervals",
        }
        return [problem for problem, present in conflicts.items() if present]
