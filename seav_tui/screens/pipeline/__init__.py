"""One sample, stage by stage."""

from seav_tui.screens.pipeline.screen import PipelineScreen

__all__ = ["PipelineScreen"]
