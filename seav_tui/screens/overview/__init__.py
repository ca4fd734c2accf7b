"""The Overview tab."""

from seav_tui.screens.overview.pane import OverviewPane

__all__ = ["OverviewPane"]
