"""What the explorer's screens and widgets share. It knows none of them."""

from seav_tui.explorer.workspace.shared import InWorkspace, Workspace

__all__ = ["InWorkspace", "Workspace"]
