"""The filter language, shared by the explorer, the command line and the API."""

from store.queries.filters.conditions import Filters
from store.queries.filters.syntax import FilterError, term

__all__ = ["FilterError", "Filters", "term"]
