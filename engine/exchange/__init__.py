"""The forms in which records leave seav and come back, shared by the export and the import."""
