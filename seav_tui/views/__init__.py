"""Traces and graphs as Rich text, shared by the explorer and `seav show`. No Textual here."""
