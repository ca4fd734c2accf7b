"""Writes samples as CSV or JSONL, for the command line, the explorer and the API alike."""

from store.export.output_file import open_output
from store.export.table import ExportContents, available_fields, default_fields
from store.export.writers import Exported, export, export_to_stream, format_of, is_export

__all__ = [
    "ExportContents",
    "Exported",
    "available_fields",
    "default_fields",
    "export",
    "export_to_stream",
    "format_of",
    "is_export",
    "open_output",
]
