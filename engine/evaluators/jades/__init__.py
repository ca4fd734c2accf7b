"""JADES: score a response point by point against a decomposed request."""
