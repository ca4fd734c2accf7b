"""Harmless samples, their evidence corpus, and a recording of a large model judging them."""
