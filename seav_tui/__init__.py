"""What a person touches: the command line, the explorer and the Python API (`seav_tui.api`)."""

__version__ = "0.1.0"
