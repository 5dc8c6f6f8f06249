"""Pooled logistic regression for discrete-time censoring hazards, as a DuckDB pipeline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from riskset.errors import ConfigError, DataError, ModelError, RisksetError

if TYPE_CHECKING:
    from riskset.audit import Audit, check, sql_of
    from riskset.cli.starter import init
    from riskset.pipeline import run
    from riskset.prediction.predicting import log_likelihood, predict
    from riskset.results import Results
    from riskset.results import open_results as open
    from riskset.simulation import simulate

__version__ = "0.2.0"

__all__ = [
    "Audit",
    "ConfigError",
    "DataError",
    "ModelError",
    "Results",
    "RisksetError",
    "check",
    "init",
    "log_likelihood",
    "open",
    "predict",
    "run",
    "simulate",
    "sql_of",
]

# Imported on first use, so that the command line starts at once. No module may share a name with one of these.
_HOMES = {
    "Audit": "audit.Audit",
    "Results": "results.Results",
    "check": "audit.check",
    "init": "cli.starter.init",
    "log_likelihood": "prediction.predicting.log_likelihood",
    "open": "results.open_results",
    "predict": "prediction.predicting.predict",
    "run": "pipeline.run",
    "simulate": "simulation.simulate",
    "sql_of": "audit.sql_of",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'riskset' has no attribute '{name}'")
    module, attribute = _HOMES[name].rsplit(".", 1)
    return getattr(import_module(f"riskset.{module}"), attribute)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
