"""The order within an interval: when each cause of censoring acts, and what comes before it.

Nothing else decides this. The spells' `last_t` columns, each model's response and the curve all follow from it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from riskset.config.analysis import Cause
from riskset.config.quoting import identifier
from riskset.config.study import Timing
from riskset.plan.models import ModelPlan
from riskset.plan.plan import Plan

ENOUGH_EXITS = 20
EVENTS = -1
RANKS = {"start": 0, "throughout": 1, "end": 2}


class Exits(NamedTuple):
    people: int = 0
    on_boundaries: int = 0

    @property
    def lie_on_boundaries(self) -> bool:
        return 10 * self.on_boundaries >= 9 * self.people

    @property
    def are_mixed(self) -> bool:
        return self.people >= ENOUGH_EXITS and 3 * self.on_boundaries >= self.people and not self.lie_on_boundaries


class Response(NamedTuple):
    """SQL on a spell: the last of its intervals that is at risk, whether that one is a 1, and whether any can be."""

    last_t: str
    ones: str
    eligible: str | None = None


@dataclass(frozen=True)
class Order:
    plan: Plan
    ties: str | None
    default_timing: Timing | None
    exits: Mapping[int, Exits]  # by cause, and of the EVENTS
    overrides: Mapping[int, Timing]
    treated: str = ""  # SQL that follows a treatment's value, and says whether that means treated

    @property
    def only_intervals(self) -> bool:
        """Whether the events too are known only by their interval."""
        return self.exits.get(EVENTS, Exits()).lie_on_boundaries

    def stated_timing(self, model: ModelPlan) -> Timing | None:
        own = model.settings.timing if isinstance(model.settings, Cause) else None
        return "end" if model.by_rule else self.overrides.get(model.cause) or own or self.default_timing

    def timing(self, model: ModelPlan) -> Timing:
        on_boundaries = self.exits.get(model.cause, Exits()).lie_on_boundaries
        return self.stated_timing(model) or (self.on_boundary if on_boundaries else "throughout")

    @property
    def on_boundary(self) -> Timing:
        return "start" if self.plan.last_seen else "end"

    @property
    def mixed(self) -> list[ModelPlan]:
        """The causes whose exits leave their timing open, where weights depend on it."""
        causes = [model for model in self.plan.causes if self.plan.weighted and not self.stated_timing(model)]
        return [model for model in causes if self.exits.get(model.cause, Exits()).are_mixed]

    def is_deadline(self, model: ModelPlan) -> bool:
        """Whether it surely acts at an interval's end, and the config has not said which comes first there."""
        is_common = self.exits.get(model.cause, Exits()).people >= ENOUGH_EXITS
        return self.ties is None and self.timing(model) == "end" and is_common

    def events_first(self, model: ModelPlan) -> bool:
        if model.by_rule or self.ties == "event_first":
            return True
        return self.is_deadline(model) and not self.only_intervals and model.settings.link != "exponential"

    def acts(self, model: ModelPlan) -> Timing:
        """When it comes relative to the events. Where only intervals are known, the tie rule says."""
        if self.timing(model) == "throughout" or not self.only_intervals:
            return self.timing(model)
        return "end" if self.events_first(model) else "start"

    @property
    def event_first(self) -> bool:
        """Whether an event's row is outside every cause's risk set, and so outside `risk_set`."""
        by_status = [model for model in self.plan.about("censoring") if not model.by_rule]
        return all(map(self.events_first, by_status)) if by_status else self.ties == "event_first"

    @cached_property
    def risk_set(self) -> Response:
        return Response(self._last_t("outcome < 0" * self.event_first), "outcome > 0")

    @property
    def is_treated(self) -> str:
        assert self.plan.treatment is not None
        return f"({identifier(self.plan.treatment.column)}{self.treated})"

    @property
    def is_first(self) -> str:
        """Whether a spell starts with its person's first row."""
        if self.plan.treatment and self.plan.treatment.changes:
            return "treatment_before IS NULL"
        return "TRUE" if self.plan.one_spell_each else "is_first"

    def assigns(self, model: ModelPlan) -> str:
        """Whether the treatment in a spell's first row is this model's to predict. That comes before all else, so
        censoring and events take no row away."""
        has_initial = any(own.name == "initial" for own in self.plan.about("treatment"))
        return {
            "initial": self.is_first,
            "starting": f"(treatment_before{self.treated}) IS {'FALSE' if has_initial else 'NOT TRUE'}",
            "continuing": f"(treatment_before{self.treated}) IS TRUE",
        }[(model.stabilises or model).name]

    def response(self, model: ModelPlan) -> Response:
        """An outcome model's are the rows whose values it reads."""
        if model.about == "treatment":
            return Response(f"(first_t - 1 + ({self.assigns(model)})::INTEGER)", self.is_treated)
        if model.about == "outcome":
            return Response("(first_t - (trial_end IS NULL)::INTEGER)" if self.plan.trials else "last_t", "outcome < 0")
        eligible = model.eligible and identifier(model.eligible)
        return Response(self._last_t(self._is_outside(model)), f"outcome = {model.cause}", eligible)

    @cached_property
    def ends(self) -> dict[str, str]:
        """The spells' further `last_t` columns, each with the condition that takes a spell's last row away."""
        conditions = dict.fromkeys(
            ["outcome < 0" * self.event_first, *map(self._is_outside, self.plan.about("censoring"))]
        )
        return {f"last_t_{number}": own for number, own in enumerate(filter(None, conditions), 1)}

    def _last_t(self, is_outside: str) -> str:
        return next((column for column, own in self.ends.items() if own == is_outside), "last_t")

    def _is_outside(self, model: ModelPlan) -> str:
        def place(own: ModelPlan) -> tuple[bool, int, int]:
            return own.by_rule, RANKS[self.timing(own)], own.cause

        # Rates compete in continuous time, so none comes before another.
        others = [] if model.settings.link == "exponential" else self.plan.causes
        earlier = [str(own.cause) for own in others if own.cause != model.cause and place(own) < place(model)]
        conditions = ["NOT continues" if model.by_rule else "outcome < 0" * self.events_first(model)]
        return " OR ".join(filter(None, [*conditions, f"outcome IN ({', '.join(earlier)})" * bool(earlier)]))
