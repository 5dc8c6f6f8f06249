"""The plots by name. matplotlib is imported only when one is drawn."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from riskset.errors import ConfigError, suggestion
from riskset.report.stored import Stored, Unit
from riskset.store.reading import StoredResults

if TYPE_CHECKING:
    from riskset.report.canvas import Plot

# Each plot is the function of its name in the module given; it has nothing to draw without what is named last.
_PLOTS = {
    "standardized": ("curve_plots", "an outcome model that can be standardised"),
    "survival_by_group": ("curve_plots", "followup.event, and weights.by or a treatment without trials"),
    "survival": ("curve_plots", "a weights section and followup.event, without trials"),
    "contrasts": ("curve_plots", "risks in two or more groups"),
    "sensitivity": ("curve_plots", "a weights section, followup.event and censoring, without trials"),
    "adherence": ("curve_plots", "strategies or trials from which someone deviates"),
    "baseline_balance": ("weight_plots", "a treatment and covariates"),
    "treatment_balance": ("weight_plots", "a model of a treatment that changes"),
    "overlap": ("weight_plots", "a model of treatment"),
    "arm_weights": ("weight_plots", "a treatment"),
    "weights": ("weight_plots", "a weights section"),
    "balance": ("weight_plots", "a weights section and covariates"),
    "hazards": ("model_plots", "a model of censoring"),
    "forest": ("model_plots", "covariates in the model's formula"),
    "calibration": ("model_plots", "fitted chances that differ"),
    "calibration_by_group": ("model_plots", "covariates or diagnostics.groups"),
    "calibration_over_time": ("model_plots", "groups, several intervals, and a miss of over one standard deviation"),
    "risk_sets": ("cohort_plots", "a model of censoring"),
    "measurement_ages": ("cohort_plots", "measurements"),
}
PLOTS = tuple(_PLOTS)


def plot(results: StoredResults, name: str, model: str | None = None, time_unit: Unit = None) -> Plot:
    """One of `PLOTS` as a matplotlib figure, for the first model or cause unless `model` names another."""
    if name not in PLOTS:
        raise ConfigError(f"There is no plot '{name}'.{suggestion(name, PLOTS)} Plots: {', '.join(PLOTS)}.")
    with results.connect():
        figure = draw(Stored(results, time_unit), name, model)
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
