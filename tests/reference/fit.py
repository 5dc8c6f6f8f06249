"""A hazard model on dense rows: exact limits, a linear program for separation, Fisher scoring, the sandwich."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.linalg import null_space, orth
from scipy.optimize import linprog
from scipy.special import expit

from reference.design import Design

RANK_TOLERANCE = 1e-9


class Refusal(Exception):
    """The rules say that this run stops, with this exit status."""

    def __init__(self, exit_status, reason):
        super().__init__(reason)
        self.exit_status = exit_status


@dataclass
class Fit:
    hazard: np.ndarray  # for every row; outside the fit it is a prediction, or NaN if there is none
    counted: np.ndarray  # the rows of n_rows
    log_likelihood: float = 0.0
    n_parameters: int = 0
    coefficients: pd.DataFrame | None = None  # the finite ones
    covariance: pd.DataFrame | None = None
    degrees_of_freedom: float = np.inf
    # With "aliased" columns the hazards are still unique, but which coefficients are named is a matter of choice.
    columns: Literal["identified", "aliased"] = "identified"


def contributions(link, eta, y, exposure):
    """Each row's log-likelihood, its derivative in eta, and its expected information."""
    with np.errstate(all="ignore"):
        if link == "logit":
            return y * eta - np.logaddexp(0, eta), y - expit(eta), expit(eta) * expit(-eta)
        rate = np.exp(eta)
        if link == "exponential":
            return y * eta - rate * exposure, y - rate * exposure, rate * exposure
        slope = np.nan_to_num(rate / np.expm1(rate), nan=1.0)
        return np.where(y, np.log(-np.expm1(-rate)), -rate), np.where(y, slope, -rate), rate * slope


def hazard_of(link, eta, length):
    with np.errstate(over="ignore"):
        return expit(eta) if link == "logit" else -np.expm1(-np.exp(eta) * (length if link == "exponential" else 1))


def basis_of(x):
    norms = np.linalg.norm(x, axis=0)
    return orth(x[:, norms > 0] / norms[norms > 0], RANK_TOLERANCE)


def separated(basis, y, link, exposure):
    """Whether some direction raises the likelihood for ever."""
    if link == "exponential":
        gains = np.vstack([-basis[exposure > 0], basis[y == 1].sum(axis=0)])
    else:
        gains = basis * (2 * y - 1)[:, None]
    best = linprog(-gains.sum(axis=0), A_ub=-gains, b_ub=np.zeros(len(gains)), bounds=(-1, 1))
    return -best.fun > 1e-6


def maximise(x, y, weight, link, exposure, firth):
    def at(beta):
        log_likelihood, residual, information = contributions(link, x @ beta, y, exposure)
        matrix = x.T @ (x * (weight * information)[:, None])
        objective = weight @ log_likelihood
        if firth:
            leverage = information * np.einsum("ij,jk,ik->i", x, np.linalg.pinv(matrix), x, optimize=True)
            residual = residual + leverage * (0.5 - expit(x @ beta))
            objective += np.linalg.slogdet(matrix)[1] / 2
        return objective, x.T @ (weight * residual), matrix

    beta = np.zeros(x.shape[1])
    for _ in range(5000):
        objective, score, matrix = at(beta)
        step = np.linalg.solve(matrix, score)
        if np.abs(x @ step).max() < 1e-10 * (1 + np.abs(x @ beta).max()):
            return beta + step
        step /= max(1, np.abs(x @ step).max() / 3)
        # Where the objective is too flat to tell, the slope along the step shows an overshoot.
        while not ((new := at(beta + step))[0] >= objective - 1e-10 and new[1] @ step >= -0.5 * score @ step):
            step /= 2
        beta = beta + step
    raise AssertionError("The reference fit did not converge.")


def take_limits(design, y, counted, link):
    """The hazard of each row at a limit (NaN elsewhere), and the rows left to fit."""
    limit, left = np.full(len(y), np.nan), counted.copy()
    x = design.matrix(counted).to_numpy()
    basis = basis_of(x[counted])
    indicators = [column for column in x.T if np.isin(column[counted], [0, 1]).all()]
    cells = [*design.cells(counted), *(column == side for column in indicators for side in (1, 0))]
    cells = [cell for cell in cells if np.allclose(basis @ (basis.T @ cell[counted]), cell[counted], atol=1e-7)]
    outcomes = [{0}] if link == "exponential" else [{0}, {1}]
    while (cell := next((cell for cell in cells if set(y[cell & left]) in outcomes), None)) is not None:
        limit[cell & np.isnan(limit)] = y[cell & left][0]
        left &= ~cell
    return limit, left


def rests_on_one_cluster(x, clusters):
    """For each column, whether its coefficient could not be estimated without some one cluster."""
    x = x / np.linalg.norm(x, axis=0)
    lost = [null_space(x[clusters != one].T @ x[clusters != one], RANK_TOLERANCE**1.5) for one in set(clusters)]
    return (np.abs(np.hstack(lost)) > 1e-6).any(axis=1)


def fit(model, rows, y, counted, weight, clusters):
    link, firth = model.get("link", "logit"), model.get("penalty") == "firth"
    if not y[counted].any():
        return Fit(np.zeros(len(rows)), counted)
    design = Design(model, rows)
    limit, left = (np.full(len(y), np.nan), counted) if firth else take_limits(design, y, counted, link)
    everything = design.matrix(counted)[counted].to_numpy()
    aliased = basis_of(everything).shape[1] < everything.shape[1]
    if not left.any():
        return Fit(limit, counted, columns="aliased" if aliased else "identified")

    matrix = design.matrix(left)
    at_limit = [c for c in matrix if (matrix[c][left] == 1).all() and set(matrix[c][counted]) == {0, 1}]
    dropped = [c for c in matrix if not matrix[c][left].any() or (c in at_limit and not c.startswith("t["))]
    matrix = matrix.drop(columns=dropped)
    x, y_left, exposure = matrix[left].to_numpy(), y[left], rows.exposure.to_numpy()[left]
    basis = basis_of(x)
    if basis.shape[1] < x.shape[1] and (left == counted).all():
        raise Refusal(4, "collinear")
    if not firth and separated(basis, y_left, link, exposure):
        raise Refusal(4, "separated")
    if link == "exponential" and basis_of(basis[exposure > 0].round(12)).shape[1] < basis.shape[1]:
        raise Refusal(4, "no exposure")

    to_terms = np.linalg.lstsq(x, basis, rcond=RANK_TOLERANCE**1.5)[0]
    beta = maximise(basis, y_left, weight[left], link, exposure, firth)
    log_likelihood, residual, information = contributions(link, basis @ beta, y_left, exposure)
    bread = np.linalg.inv(basis.T @ (basis * (weight[left] * information)[:, None]))
    scores = pd.DataFrame(basis * (weight[left] * residual)[:, None])
    scores = scores.groupby((rows.id.to_numpy() if clusters is None else clusters)[left]).sum().to_numpy()
    influence, units = scores @ bread @ to_terms.T, len(scores)
    sandwich = influence.T @ influence * (units / (units - 1) if units > 1 else np.nan)
    if clusters is not None:
        alone = rests_on_one_cluster(x, clusters[left])
        sandwich[alone] = sandwich[:, alone] = np.nan
    coefficients = {
        "estimate": to_terms @ beta,
        "std_error": np.sqrt(np.diag(sandwich)),
        "std_error_model": np.sqrt(np.diag(to_terms @ bread @ to_terms.T)),
    }

    identified = basis.shape[1] == x.shape[1]
    hazard = hazard_of(link, matrix.to_numpy() @ to_terms @ beta, rows.length.to_numpy())
    estimable = np.isclose(matrix.to_numpy() @ to_terms @ basis.T @ x, matrix.to_numpy(), atol=1e-6).all(axis=1)
    hazard[design.unseen(left) | design.missing | ~(left | estimable | identified)] = np.nan
    return Fit(
        np.where(np.isnan(limit), hazard, limit),
        counted,
        weight[left] @ log_likelihood,
        basis.shape[1],
        pd.DataFrame(coefficients, matrix.columns) if identified else None,
        pd.DataFrame(sandwich, matrix.columns, matrix.columns) if identified else None,
        np.inf if clusters is None else units - 1,
        "aliased" if aliased or not identified else "identified",
    )
