"""SEAV: extract the steps, verify each, check their order, then score."""
