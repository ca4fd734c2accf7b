"""Reading many samples at once: filters, lists and the arrays behind the statistics."""
