"""Evaluators, judges, evidence, importers and statistics. Knows neither SQLite nor Textual."""
