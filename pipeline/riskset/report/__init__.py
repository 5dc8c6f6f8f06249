"""Stored tables to one HTML file, its figures and tables as files, and the same plots for Python."""

from riskset.report.page import summary_html, write_report
from riskset.report.plots import PLOTS, plot
from riskset.report.stored import Unit

__all__ = ["PLOTS", "Unit", "plot", "summary_html", "write_report"]
