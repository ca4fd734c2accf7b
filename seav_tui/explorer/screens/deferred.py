"""The screens that the first rows do not need. With pydantic and the evaluators behind them they
take a while to import, which a thread does as soon as those rows are drawn.

Take them from here alone: two threads that enter a package by different modules can deadlock.
"""

from seav_tui.explorer.screens.blind import start_blind_labelling
from seav_tui.explorer.screens.export import ExportDialog
from seav_tui.explorer.screens.judges import JudgesPane
from seav_tui.explorer.screens.order import OrderPane, VariantsScreen
from seav_tui.explorer.screens.overview import OverviewPane
from seav_tui.explorer.screens.pipeline import PipelineScreen
from seav_tui.explorer.screens.run_dialog import RunDialog

__all__ = [
    "ExportDialog",
    "JudgesPane",
    "OrderPane",
    "OverviewPane",
    "PipelineScreen",
    "RunDialog",
    "VariantsScreen",
    "start_blind_labelling",
]
