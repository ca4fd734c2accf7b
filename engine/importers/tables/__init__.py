"""Tables of no known format: what their columns hold, and which of them is which field."""
