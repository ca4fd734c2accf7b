"""The Compare tab."""

from seav_tui.explorer.screens.compare.pane import ComparePane

__all__ = ["ComparePane"]
