"""Bias, and the coverage of 95% limits, over many seeded cohorts of each design."""

from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from benchmarks import markdown
from benchmarks.designs import DESIGNS
from benchmarks.workspace import worker_pool
from riskset import analysis
from riskset.config.load import load_config
from riskset.engine.tables import Table, to_rows
from riskset.plan.inputs import open_inputs
from riskset.risksets.risk_sets import build_risk_sets, workspace

Z = NormalDist().inv_cdf(0.975)
ENDS = ("low", "high", "std_error")


class Estimate(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan
    error: float = np.nan
    model_error: float = np.nan


def _coefficients(tables: dict[str, Table]) -> dict[tuple[str, str], Estimate]:
    columns = ("estimate", "conf_low", "conf_high", "std_error", "std_error_model")
    return {
        (row["model"], row["term"]): Estimate(*(row[column] for column in columns))
        for row in to_rows(tables["coefficients"])
    }


def _curve_at_horizon(tables: dict[str, Table]) -> dict[tuple[str, str], Estimate]:
    risk, contrast = (
        max(to_rows(tables[table]), key=lambda row: row["t"]) for table in ("survival", "survival_contrasts")
    )
    (mean,) = (row for row in to_rows(tables["restricted_mean"]) if row["reference"])
    estimates = {
        "risk": Estimate(risk["risk"], risk["conf_low"], risk["conf_high"], risk["std_error"]),
        "mean_difference": Estimate(mean["difference"], mean["difference_low"], mean["difference_high"]),
        "risk_unweighted": Estimate(risk["risk_unweighted"]),
        **{
            f"risk_{kind}": Estimate(*(contrast[name] for name in (f"risk_{kind}", *(f"{kind}_{end}" for end in ENDS))))
            for kind in ("difference", "ratio")
        },
    }
    return {("curve", quantity): estimate for quantity, estimate in estimates.items()}


def _comparisons(tables: dict[str, Table]) -> dict[tuple[str, str], Estimate]:
    found = {}
    for name, of_risks in {"survival": "survival_by_group", "standardized": "standardized"}.items():
        for row in (row for row in to_rows(tables.get(of_risks, {})) if row["reported"]):
            found[name, f"risk {row['level']}"] = Estimate(
                *map(row.get, ("risk", "conf_low", "conf_high", "std_error"))
            )
        for row in (row for row in to_rows(tables.get(f"{name}_contrasts", {})) if row["reported"]):
            for kind in ("difference", "ratio"):
                found[name, f"{kind} {row['level']}"] = Estimate(
                    row[f"risk_{kind}"], *(row[f"{kind}_{end}"] for end in ENDS)
                )
    return found


def analyse(name: str, seed: int) -> list[Estimate]:
    """One cohort's estimates, in the order of the design's truth."""
    design = DESIGNS[name]
    config = design.config(np.random.default_rng([seed, *name.encode()]))
    # All of a run but storing it, which would take most of the time.
    with workspace(load_config(config | {"resources": {"threads": 1}})) as work:
        tables = analysis.analyse(work, build_risk_sets(work, open_inputs(work.db, work.config)).checked()).tables
    estimates = (
        _comparisons if "treatment" in config else _curve_at_horizon if "weights" in config else _coefficients
    )(tables)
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
