"""The report: `build_report` gives plain data, from which every form of output is made."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seav_tui.report.build import build_report
    from seav_tui.report.formats import print_report, to_latex, to_markdown

__all__ = ["build_report", "print_report", "to_latex", "to_markdown"]


def __getattr__(name: str) -> Any:
    """Load on first use, so that the screens can share `wording` without importing numpy."""
    if name not in __all__:
        raise AttributeError(name)
    module = "build" if name == "build_report" else "formats"
    return getattr(import_module(f"{__name__}.{module}"), name)
