"""The Judges tab."""

from seav_tui.screens.judges.pane import JudgesPane

__all__ = ["JudgesPane"]
