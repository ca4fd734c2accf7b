"""Formats: from rows to records. Each is one file here and one line below."""

from engine.importers.formats import table

# The first that recognises a file reads it, so the particular come before the general.
FORMATS = (
    table.NATIVE,
    table.TABLE,
)
