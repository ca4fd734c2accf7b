"""The Samples tab."""

from seav_tui.explorer.screens.samples.pane import SamplesPane

__all__ = ["SamplesPane"]
