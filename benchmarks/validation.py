"""Bias, and the coverage of 95% limits, over many seeded cohorts of each design."""

from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

import riskset
from benchmarks import markdown
from benchmarks.designs import DESIGNS
from benchmarks.workspace import worker_pool

Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan
    error: float = np.nan
    model_error: float = np.nan


def _coefficients(results: riskset.Results) -> dict[tuple[str, str], Estimate]:
    columns = ("estimate", "conf_low", "conf_high", "std_error", "std_error_model")
    return {
        (row["model"], row["term"]): Estimate(*(row[column] for column in columns))
        for row in results.rows("model_coefficients")
    }


def _curve_at_horizon(results: riskset.Results) -> dict[tuple[str, str], Estimate]:
    risk, contrast = (
        max(results.rows(table), key=lambda row: row["t"]) for table in ("survival", "survival_contrasts")
    )
    estimates = {
        "risk": Estimate(risk["risk"], risk["conf_low"], risk["conf_high"], risk["std_error"]),
        "risk_unweighted": Estimate(risk["risk_unweighted"]),
        **{
            f"risk_{kind}": Estimate(contrast[f"risk_{kind}"], contrast[f"{kind}_low"], contrast[f"{kind}_high"])
            for kind in ("difference", "ratio")
        },
    }
    return {("curve", quantity): estimate for quantity, estimate in estimates.items()}


def analyse(name: str, seed: int) -> list[Estimate]:
    """One cohort's estimates, in the order of the design's truth."""
    design = DESIGNS[name]
    config = design.config(np.random.default_rng([seed, *name.encode()]))
    results = riskset.run(config | {"resources": {"threads": 1}})
    estimates = _curve_at_horizon(results) if "weights" in config else _coefficients(results)
    return [estimates[key] for key in design.truth]


def _summary(truth: float, estimates: np.ndarray) -> list[str]:
    value, low, high, error, model_error = estimates.T
    spread = value.std(ddof=1)

    def unless_absent(column: np.ndarray, text: str) -> str:
        return "" if np.isnan(column).all() else text

    return [
        f"{truth:.3f}",
        f"{value.mean() - truth:+.4f} ± {spread / np.sqrt(len(value)):.4f}",
        f"{spread:.4f}",
        unless_absent(error, f"{error.mean():.4f}"),
        unless_absent(low, f"{np.mean((low <= truth) & (truth <= high)):.1%}"),
        unless_absent(model_error, f"{np.mean(abs(value - truth) <= Z * model_error):.1%}"),
    ]


def validate(names: list[str], cohorts: int, workers: int) -> None:
    markdown.machine("numpy")
    margin = Z * np.sqrt(0.95 * 0.05 / cohorts)
    print(f"\nOver {cohorts:,} cohorts, exact limits cover 95% ± {margin:.1%} in 19 rows out of 20.")
    markdown.header(
        "design", "model", "quantity", "truth", "bias", "SD", "mean error", "coverage", "model-based coverage"
    )
    with worker_pool(workers) as pool:
        for name in names:
            estimates = np.array(list(pool.map(partial(analyse, name), range(cohorts))), dtype=float)
            for position, ((model, quantity), truth) in enumerate(DESIGNS[name].truth.items()):
                markdown.row(name, model, f"`{quantity}`", *_summary(truth, estimates[:, position]))
