"""The evaluators."""
