"""The memory that a study's matrices take. Unlike its rows, they cannot be worked through in parts."""

from dataclasses import replace
from math import prod

from riskset.engine.budget import PROGRAM, SHARE_IN_USE, Budget
from riskset.engine.parts import PartBatches
from riskset.errors import ConfigError
from riskset.plan.models import ModelPlan
from riskset.risksets.cohort import Cohort

KEPT_COPIES = 6


def within_memory(cohort: Cohort) -> Cohort:
    """With no more threads than have room for their sums."""
    plan, budget = cohort.plan, cohort.parts.executor.budget
    sizes = {model.name: _parameters(cohort, model) for model in plan.models}
    kept, sums = KEPT_COPIES * sum(size**2 for size in sizes.values()), 2 * max(sizes.values()) ** 2
    if plan.weighted:
        together = sum(sizes[own.name] for own in plan.models if plan.outcome or not own.stabilises)
        risks = (1 + len(cohort.risk_sets.levels)) * len(cohort.intervals) * len(plan.statuses.events)
        sums = max(sums, together * (together + risks * (5 * plan.has_curve + 2 * bool(plan.outcome))))

    def needed(threads: int) -> float:
        return 8 * (kept + sums * (1.5 + 2 * threads)) / SHARE_IN_USE

    if (least := needed(1)) > budget.memory:
        largest, limit = max(sizes, key=lambda name: sizes[name]), max(PROGRAM + SHARE_IN_USE * least, least)
        raise ConfigError(
            f"This study needs a memory_limit of about {limit / 1e9 + 0.05:.1f}GB, as the model {largest} "
            f"has {sizes[largest]:,} parameters over {len(cohort.intervals):,} intervals. Allow that, or use fewer "
            "levels, wider intervals or a baseline such as rcs(t, 5)."
        )
    threads = max(own for own in range(1, budget.threads + 1) if needed(own) <= budget.memory)
    parts = replace(
        cohort.parts, parts=[replace(part, budget=Budget(budget.memory, threads)) for part in cohort.parts.parts]
    )
    return replace(cohort, parts=parts, batches=PartBatches(parts))


def _parameters(cohort: Cohort, model: ModelPlan) -> int:
    """At most. The outcome's functions of a trial's time are not frozen yet."""
    factors = cohort.risk_sets.factors | cohort.factors
    return sum(prod(len(factors[key].levels or factors[key].names) for key in term) for term in model.terms)
