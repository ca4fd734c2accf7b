"""Harmless samples, their evidence corpus, and the recorded calls of the embedded judge."""
