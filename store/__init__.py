"""SQLite: samples, judgments, labels, the call cache, the filter language and the corpus index."""

from store.database import Store

__all__ = ["Store"]
