"""Seeded cohorts with known true coefficients, each with a config that analyses it."""

from pathlib import Path
from typing import Literal

Format = Literal["csv", "parquet"]

STUDIES = {
    "demo": "A small HIV cohort: people, dated labs, informative dropout and deaths.",
    "enrolment": "Insurance claims: enrolment spans with gaps, and ten look-back windows.",
    "trial": "A trial with a row for each attended visit, and dropout after a bad score.",
    "protocol": "Monthly rows, and three strategies of treatment, one with a grace period.",
    "new_users": "New users of two drugs in insurance claims, with competing events.",
    "sequence": "Sequential trials on 36 monthly rows, with treatment that starts and stops. Also a benchmark.",
    "claims": "Benchmark: 5 text covariates, 60 intervals.",
    "registry": "Benchmark: 20 baseline covariates, half of them continuous, 60 intervals.",
    "labs": "Benchmark: 10 baseline covariates and 4 measured ones, 60 intervals.",
    "history": "Benchmark: labs with a lag, a first value and a minimum over the past.",
    "windows": "Benchmark: 100 look-back windows on 40 claims a person, 24 intervals.",
    "panel": "Benchmark: person-period rows, 12 covariates new on each of 24.",
    "daily": "Benchmark: 10 baseline covariates, 1,800 intervals, a quadratic baseline.",
}


def simulate(
    study: str, folder: str | Path, people: int | None = None, seed: int = 0, format: Format | None = None
) -> Path:
    """Write one of `STUDIES` as config.yaml, truth.json and data/ in `folder`, and return the config's path.

    `people` and `format` default to the study's own. No existing file is replaced.
    """
    from riskset.simulation.files import write_study  # the command line lists STUDIES without loading NumPy

    return write_study(study, Path(folder), people, seed, format)
