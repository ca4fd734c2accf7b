"""Adding a file's records in one transaction."""
