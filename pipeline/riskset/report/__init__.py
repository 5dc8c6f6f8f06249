"""Stored tables to one HTML file, and the same plots for Python."""

from riskset.report.page import write_report
from riskset.report.plots import PLOTS, plot

__all__ = ["PLOTS", "plot", "write_report"]
