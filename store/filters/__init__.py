"""The filter language, shared by the explorer, the command line and the API."""

from store.filters.conditions import Condition, Filters
from store.filters.sql import metadata_value
from store.filters.syntax import FilterError, term

__all__ = ["Condition", "FilterError", "Filters", "metadata_value", "term"]
