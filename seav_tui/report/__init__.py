"""The report: `build_report` gives plain data, from which every form of output is made."""

from seav_tui.report.build import build_report
from seav_tui.report.formats import print_report, to_latex, to_markdown

__all__ = ["build_report", "print_report", "to_latex", "to_markdown"]
