"""One sample, stage by stage."""

from seav_tui.explorer.screens.pipeline.screen import PipelineScreen

__all__ = ["PipelineScreen"]
