"""The Judges tab."""

from seav_tui.explorer.screens.judges.pane import JudgesPane

__all__ = ["JudgesPane"]
