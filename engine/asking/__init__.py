"""Typed questions, their prompts, the reading of answers, and the `Inquiry` that asks."""
