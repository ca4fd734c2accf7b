"""Writes samples as CSV or JSONL, for the command line, the explorer and the API alike."""

from store.export.options import ExportContents, Exported
from store.export.table import available_fields, default_fields
from store.export.writers import export, export_to_stream, format_of, is_export, writing

__all__ = [
    "ExportContents",
    "Exported",
    "available_fields",
    "default_fields",
    "export",
    "export_to_stream",
    "format_of",
    "is_export",
    "writing",
]
