"""Plain operations on text, with no model and no download."""
