"""The explorer's reusable widgets."""
