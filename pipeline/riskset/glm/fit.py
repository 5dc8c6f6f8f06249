"""One model, from its terms to its estimates: limits, identifiability, IRLS, variances."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskset.engine.progress import Note
from riskset.engine.totals import Array
from riskset.errors import ModelError, some
from riskset.glm.batch import Batches
from riskset.glm.clusters import single_cluster_directions
from riskset.glm.design import Design
from riskset.glm.identifiability import aliases
from riskset.glm.irls import Divergence, Iteration, Point, evaluate, inverse, solve, solve_firth
from riskset.glm.limits import Limit, LimitTable, Survey, survey
from riskset.glm.links import CLOGLOG, EXPONENTIAL, linear_predictor
from riskset.glm.predictor import Predictor
from riskset.glm.refusals import alias_messages, divergence_error
from riskset.glm.response import Response
from riskset.glm.scores import Meat
from riskset.glm.terms import INTERVAL, NUMERIC, Factor, Parameter, Space, Term, has_interval_intercepts, parameters

MOST_SUMS_BY_INTERVAL = 50_000_000


@dataclass(frozen=True)
class Problem:
    terms: Sequence[Term]  # the baseline first
    space: Space
    response: Response
    link: int
    firth: bool
    clustered: bool = False  # whether a unit is a cluster, of which there may be few
    separate_by: Factor | None = None  # whose groups may each lack some of what the others have
    drops_aliases: bool = False  # instead of refusing them
    about: str = "censoring"
    has_sandwich: bool = True  # not where the rows' weights were estimated, which takes a pass of its own


@dataclass(frozen=True)
class Estimate:
    point: Point
    survey: Survey
    parameters: list[Parameter]  # as written, with those that are not fitted
    infinite: dict[Parameter, float]
    iterations: list[Iteration]

    @property
    def predictor(self) -> Predictor:
        return self.point.predictor


@dataclass(frozen=True)
class Fit(Estimate):
    """Covariances are of the standardised parameters."""

    problem: Problem
    units: float
    covariance: Array
    covariance_model: Array
    inflation: Array
    single_cluster: Array  # directions, as columns, whose variance the sandwich cannot see
    covariance_fixed_weights: Array | None = None  # where `covariance` allows for the rows' weights being estimated

    @property
    def degrees_of_freedom(self) -> float:
        return self.units - 1 if self.problem.clustered else np.inf

    def for_tests(self, sandwich: Array, model_based: Array) -> list[Array]:
        """Tests go by the largest of these. The sandwich collapses in the sparse cells that Firth's penalty is for."""
        return [model_based] * self.problem.firth + [sandwich] * (self.problem.clustered or not self.problem.firth)


def fit(batches: Batches, problem: Problem, note: Note) -> Fit:
    found = estimate(batches, problem, note)
    point, bread = found.point, inverse(found.point.information)
    meat = point.meat or Meat(0 * bread, 0, {})
    is_checked = problem.clustered and len(bread)
    return Fit(
        **vars(found),
        problem=problem,
        units=meat.units,
        covariance=meat.covariance(bread),
        covariance_model=bread,
        inflation=bread.diagonal() * point.information.diagonal(),
        single_cluster=single_cluster_directions(batches, point.predictor) if is_checked else bread[:, :0],
    )


def estimate(batches: Batches, problem: Problem, note: Note, resampling: Predictor | None = None) -> Estimate:
    """When `resampling` a fitted model, start from it, and drop the columns that the sample happens to lack."""
    hazards = [] if problem.firth else [0] if problem.link == EXPONENTIAL else [0, 1]
    seen = survey(batches, problem.response, problem.terms, problem.space, hazards)
    written = list(parameters(problem.terms, seen.present, seen.live))
    infinite = _infinite_estimates(seen.limits, problem.terms, written)
    candidates = [
        parameter
        for parameter in written
        if parameter not in infinite
        and seen.live[INTERVAL].any()
        and all(level == NUMERIC or seen.live[name][level] for name, level in parameter.of_spell + parameter.of_time)
    ]
    point = _start(batches, problem, seen, candidates, resampling)
    while aliased := _aliases(point):
        pooled = {own: others for own, others in aliased.items() if problem.separate_by not in problem.terms[own.term]}
        if pooled and not (resampling or problem.drops_aliases):
            _require_time_at_risk(batches, problem, seen, candidates, pooled)
            _refuse_unless_limits_explain(batches, problem, seen, written, pooled)
        candidates = [parameter for parameter in candidates if parameter not in aliased]
        point = _start(batches, problem, seen, candidates, None)
    try:
        # The last pass also has the expected information, which only under cloglog is not the observed.
        errors = not resampling and (problem.has_sandwich or problem.link == CLOGLOG)
        point, iterations = (solve_firth if problem.firth else solve)(batches, point, note, errors)
    except Divergence as divergence:
        raise divergence_error(point.predictor.design, divergence, problem.about) from None
    written = list(dict.fromkeys([*written, *infinite]))
    return Estimate(point, seen, sorted(written, key=lambda parameter: parameter.term), infinite, iterations)


def _infinite_estimates(
    limits: Sequence[Limit], terms: Sequence[Term], written: Sequence[Parameter]
) -> dict[Parameter, float]:
    """Each limit's own parameter. A reference cell has none among the `written`, and is given one."""
    by_cell = {(p.term, frozenset(p.of_spell + p.of_time)): p for p in written}
    infinite = {}
    for limit in limits:
        cell = list(zip(terms[limit.term], limit.levels, strict=True))
        value = np.inf if limit.hazard else -np.inf
        indicators = [(f.variables[0], NUMERIC if f.levels is None and level else level) for f, level in cell]
        name = ":".join(factor.label(level) for factor, level in cell)
        of_spell = tuple(i for i, (factor, _) in zip(indicators, cell, strict=True) if not factor.of_time)
        of_time = tuple(i for i in indicators if i not in of_spell)
        own = by_cell.get((limit.term, frozenset(indicators)), Parameter(name, limit.term, of_spell, of_time))
        infinite[own] = value
    return infinite


def _start(
    batches: Batches, problem: Problem, seen: Survey, candidates: Sequence[Parameter], earlier: Predictor | None
) -> Point:
    """Start from the time-only closed form, or for a smooth baseline from the overall hazard."""
    space, at_risk = problem.space, seen.ones + seen.zeros
    design = Design(problem.terms, candidates, space, at_risk > 0)
    if len(at_risk) * design.varying * design.width > MOST_SUMS_BY_INTERVAL:
        raise ModelError(
            f"{design.varying - 1:,} columns interact with time over {len(at_risk):,} intervals, which is too many. "
            "Use fewer time interactions or wider intervals."
        )
    beta, is_solved = np.zeros(len(design)), False
    if earlier and earlier.design.parameters == design.parameters:
        beta = earlier.beta
    elif len(design):
        per_interval = has_interval_intercepts(problem.terms)
        ones, total = (seen.ones, at_risk) if per_interval else (seen.ones.sum(), at_risk.sum())
        prior = ((ones == 0) | (ones == total)) * (seen.ones.sum() or at_risk.sum()) / 1e6 + problem.firth / 2
        lengths = space.lengths if per_interval else np.average(space.lengths, weights=at_risk)
        baseline = linear_predictor(problem.link, (ones + prior) / (total + 2 * prior), lengths)
        start = baseline[design.live] if per_interval else np.array([baseline])
        beta[: len(start)] = start
        is_solved = len(start) == len(beta) and problem.link != EXPONENTIAL and not problem.firth
    limits = LimitTable(seen.limits, problem.terms, space)
    predictor = Predictor(problem.response, problem.link, design, limits, space.lengths, beta)
    return evaluate(batches, predictor, problem.firth, final=is_solved)


def _aliases(point: Point) -> dict[Parameter, list[Parameter]]:
    design = point.predictor.design
    order = design.as_written
    written = [design.parameters[k] for k in order]
    found = aliases(point.information[np.ix_(order, order)])
    return {written[k]: [written[other] for other in others] for k, others in found.items()}


def _require_time_at_risk(
    batches: Batches, problem: Problem, seen: Survey, candidates: Sequence[Parameter], aliased: Iterable[Parameter]
) -> None:
    """Under `exponential`, a row with no time observed has no information, though it may be censored."""
    if problem.link == EXPONENTIAL:
        anyway = _aliases(_start(batches, replace(problem, link=CLOGLOG), seen, candidates, None))
        if timeless := [parameter.name for parameter in aliased if parameter not in anyway]:
            raise ModelError(
                f"{some(timeless)} rests on rows that are censored with no time observed, so its rate has no finite "
                "estimate. End follow-up earlier with intervals.horizon, merge levels, or use link: cloglog."
            )


def _refuse_unless_limits_explain(
    batches: Batches,
    problem: Problem,
    seen: Survey,
    written: Sequence[Parameter],
    aliased: dict[Parameter, list[Parameter]],
) -> None:
    """A limit may leave an indicator redundant, or a column constant. Anything else is the formula's fault."""
    at_fault = aliased
    if seen.limits:
        unlimited = survey(batches, problem.response, problem.terms, problem.space, [])
        anyway = _aliases(_start(batches, problem, replace(unlimited, limits=[]), written, None))
        at_fault = {
            parameter: others
            for parameter, others in aliased.items()
            if parameter in anyway
            or not (
                any(factor.level_count and not factor.of_time for factor in problem.terms[parameter.term])
                or not any(other.of_spell for other in others)
            )
        }
    if at_fault:
        raise ModelError(*alias_messages(problem.terms, at_fault))
