"""The Samples tab."""

from seav_tui.screens.samples.pane import SamplesPane

__all__ = ["SamplesPane"]
