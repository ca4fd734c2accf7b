"""The Overview tab."""

from seav_tui.explorer.screens.overview.pane import OverviewPane

__all__ = ["OverviewPane"]
