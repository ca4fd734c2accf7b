"""What the explorer's screens and widgets share. It knows none of them."""

from seav_tui.explorer.workspace.base_app import Workspace

__all__ = ["Workspace"]
