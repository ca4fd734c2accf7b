"""Who changes their verdict when a procedure is reordered."""

from seav_tui.explorer.screens.order.pane import OrderPane
from seav_tui.explorer.screens.order.variants import VariantsScreen

__all__ = ["OrderPane", "VariantsScreen"]
