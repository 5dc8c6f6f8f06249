"""Iteratively reweighted least squares: Newton's method, with steps halved until they help."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from riskset.engine.progress import Note
from riskset.engine.totals import Array
from riskset.glm.batch import Batches
from riskset.glm.identifiability import correlations, overlap, smallest_pivot
from riskset.glm.predictor import Predictor
from riskset.glm.scores import Meat
from riskset.glm.sums import derivatives, sums

CONVERGED, HOPE = 1e-8, 10
FIRTH_CONVERGED = 1e-10  # it converges linearly, so its last step understates what is left
MOST_ITERATIONS, MOST_FIRTH_ITERATIONS, MOST_HALVINGS = 80, 1000, 40
SINGULAR = 1e-14
SEPARATED, SURELY_SEPARATED = 1e-5, 1e-7
SETTLED, OUTLYING = 1e-3, 20
BENT_ITERATIONS, ORDINARY_ITERATIONS = 3, 8
SMALL_STEP, FEW_PARAMETERS = 0.1, 500


class Iteration(NamedTuple):
    objective: float
    largest_step: float
    halvings: int


@dataclass(frozen=True)
class Point:
    """Coefficients, and what a pass found there."""

    predictor: Predictor
    log_likelihood: float
    objective: float
    score: Array
    information: Array
    meat: Meat | None


class Divergence(Exception):
    def __init__(self, direction: Array, separated: bool) -> None:
        self.direction, self.separated = direction, separated


def evaluate(batches: Batches, predictor: Predictor, firth: bool = False, final: bool = False) -> Point:
    total = batches.total(sums, predictor, final)
    score, information = derivatives(predictor.design, total)
    penalty = np.linalg.slogdet(information)[1] / 2 if firth else 0
    return Point(
        predictor,
        total.log_likelihood,
        total.log_likelihood + penalty,
        score,
        information,
        total.meat and total.meat.closed(),
    )


def inverse(information: Array) -> Array:
    scaled, roots = correlations(information)
    return np.linalg.inv(scaled) / np.outer(roots, roots)


def _bend(point: Point, step: Array) -> Array:
    """Moving log hazards by d multiplies small hazards by 1 + d + d**2 / 2, and Newton's step allows only for d.

    Taking the mean of d**2 / 2 off each intercept saves a pass or two.
    """
    intercepts, bend = point.predictor.design.intercepts, np.zeros(len(step))
    information = point.information.diagonal()[intercepts]
    mean = (point.information[intercepts] @ step) / information
    variance = (step @ point.information @ step - information @ mean**2) / information.sum()
    bend[intercepts] = -(mean**2 + variance) / 2
    is_rare = information.sum() < -point.log_likelihood / 3  # hazards below about 0.1
    return bend if is_rare and point.score @ bend > -(point.score @ step) / 2 else 0 * bend


def _corrected(point: Point, step: Array, before: Point | None) -> Array:
    """Newton's step takes the information for constant. Along the move `before`, it is known how that changes."""
    if before is None or np.abs(step).max() > SMALL_STEP:
        return step + _bend(point, step)
    move, information = point.predictor.beta - before.predictor.beta, point.information
    along = (move @ information @ step) / (move @ information @ move)
    change = _solved(information, (information - before.information) @ (along * step - along**2 * move / 2))
    is_slight = np.abs(change).max() < np.abs(step).max() / 2
    return step - change * is_slight + _bend(point, step - along * move * is_slight)


def _may_be_last(step: Array, history: list[Iteration]) -> bool:
    """Each step is about a constant times the square of the one before. A large sandwich is too costly to risk."""
    size = float(np.abs(step).max())
    following = size**2 * (size / history[-1].largest_step ** 2 if history else 1)
    return following < CONVERGED * (HOPE if len(step) <= FEW_PARAMETERS else 1)


def solve(
    batches: Batches, point: Point, note: Note, errors: bool, firth: bool = False
) -> tuple[Point, list[Iteration]]:
    """If `errors` are wanted, the pass that is likely to confirm convergence makes the sandwich too."""
    history: list[Iteration] = []
    before = None
    step, least_harm, separating = point.score, np.inf, point.score
    # An outlier holds the steps small until its hazard has reached 0 or 1, so it must have stopped moving too.
    converged = min(FIRTH_CONVERGED if firth else CONVERGED, SETTLED / point.predictor.design.columns.reach)
    while len(history) < (MOST_FIRTH_ITERATIONS if firth else MOST_ITERATIONS):
        note(f"iteration {len(history) + 1}")
        if (newton := _newton_step(batches, point, firth)) is None:
            break
        step, size = newton, float(np.abs(newton).max(initial=0))
        if size < converged:
            history.append(Iteration(point.objective, size, 0))
            point = replace(point, predictor=point.predictor.moved(step))
            return evaluate(batches, point.predictor, final=True) if errors and not point.meat else point, history

        # Under separation the steps stop shrinking, and settle on a direction that harms no row.
        if not firth and len(history) >= ORDINARY_ITERATIONS and size > history[-1].largest_step / 2:
            if (harm := overlap(batches, point.predictor, step / size)) < least_harm:
                least_harm, separating = harm, step
            if harm < SURELY_SEPARATED:
                break
        if not firth and len(history) < BENT_ITERATIONS:
            step = _corrected(point, step, before)
        objective, nearly_there = point.objective, errors and not firth and _may_be_last(step, history)
        for halvings in range(MOST_HALVINGS):
            trial = evaluate(batches, point.predictor.moved(step / 2**halvings), firth, nearly_there)
            if trial.objective >= objective - 1e-12 * (1 + abs(objective)):
                break
        else:
            break
        before, point = point if len(step) <= FEW_PARAMETERS and not halvings else None, trial
        history.append(Iteration(objective, size, halvings))
    raise Divergence(separating if least_harm < SEPARATED else step, bool(least_harm < SEPARATED))


def solve_firth(batches: Batches, point: Point, note: Note, errors: bool) -> tuple[Point, list[Iteration]]:
    """An outlier gives the penalty a peak of its own at slope 0. Then the unpenalised fit is a second start."""
    starts = [point]
    if point.predictor.design.columns.reach > OUTLYING:
        with suppress(Divergence):
            unpenalised, _ = solve(batches, evaluate(batches, point.predictor), note, errors=False)
            starts.append(evaluate(batches, unpenalised.predictor, firth=True))
    solutions = [solve(batches, start, note, errors, firth=True) for start in starts]
    return max(solutions, key=lambda solution: solution[1][-1].objective)


def _newton_step(batches: Batches, point: Point, firth: bool) -> Array | None:
    """None if the information is singular."""
    score, information = point.score, point.information
    if firth:
        augmented = batches.total(sums, point.predictor, False, inverse(information))
        score, information = derivatives(point.predictor.design, augmented)
    return _solved(information, score) if smallest_pivot(correlations(information)[0]) > SINGULAR else None


def _solved(information: Array, score: Array) -> Array:
    scaled, roots = correlations(information)
    return np.linalg.solve(scaled, score / roots) / roots
