"""The plots by name. matplotlib is imported only when one is drawn."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from riskset.errors import ConfigError, suggestion
from riskset.report.stored import Stored
from riskset.store.reading import StoredResults

if TYPE_CHECKING:
    from riskset.report.canvas import Plot

# Each plot is the function of its name in the module given; it has nothing to draw without what is named last.
_PLOTS = {
    "risk_sets": ("cohort_plots", "someone at risk"),
    "measurement_ages": ("cohort_plots", "measurements"),
    "hazards": ("model_plots", "someone at risk"),
    "forest": ("model_plots", "covariates in model.formula"),
    "calibration": ("model_plots", "fitted hazards that differ"),
    "calibration_by_group": ("model_plots", "covariates or diagnostics.groups"),
    "calibration_over_time": ("model_plots", "groups, and censoring in several intervals"),
    "weights": ("weight_plots", "a weights section"),
    "balance": ("weight_plots", "a weights section and covariates"),
    "survival": ("weight_plots", "a weights section and followup.event"),
    "survival_by_group": ("weight_plots", "weights.by and followup.event"),
    "contrasts": ("weight_plots", "weights.by with two or more groups, and followup.event"),
}
PLOTS = tuple(_PLOTS)


def plot(results: StoredResults, name: str, model: str | None = None) -> Plot:
    """One of `PLOTS` as a matplotlib figure, for the first model or cause unless `model` names another."""
    if name not in PLOTS:
        raise ConfigError(f"There is no plot '{name}'.{suggestion(name, PLOTS)} Plots: {', '.join(PLOTS)}.")
    with results.connect():
        figure = draw(Stored(results), name, model)
    if figure is None:
        raise ConfigError(f"This run has nothing to draw for '{name}', which needs {_PLOTS[name][1]}.")
    return figure


def draw(stored: Stored, name: str, model: str | None = None) -> Plot | None:
    from riskset.report.canvas import styled

    model = stored.model_named(model)
    with styled():
        figure: Plot | None = getattr(import_module(f"riskset.report.{_PLOTS[name][0]}"), name)(stored, model)
    if figure is not None:
        figure.set_label(f"{name} {model}")
    return figure
