"""SQLite: samples, judgments, labels, the call cache and the filter language."""

from store.database import Store

__all__ = ["Store"]
