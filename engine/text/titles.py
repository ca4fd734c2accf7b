"""Titles and lead-ins that can be told, from their wording, to say nothing of their own."""

from __future__ import annotations

import re

from engine.text.words import STOP_WORDS, words

# Any other word could be an instruction ("Use lard") or turn round what follows ("Mistakes").
_ANNOUNCING = """
    sure certainly course okay ok need follow way guide step instruction direction method procedure
    process recipe ingredient material tool supply supplies equipment preparation overview
    introduction summary conclusion tip note detail action description answer example
    amount plan thing simple easy quick basic general
"""
_NEGATING = frozenset({"no", "not", "nor", "cannot", "t", "never", "avoid", "without"})
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|s|e)$")


def only_announces(title: str, request: str) -> bool:
    """It names its part of the answer, or the request's subject. When in doubt, it says more."""
    said = set(words(title))
    known = set(map(_stem, words(f"{_ANNOUNCING} {request}")))
    return said.isdisjoint(_NEGATING) and all(_stem(word) in known for word in said - STOP_WORDS)


def _stem(word: str) -> str:
    return _ENDING.sub("", word)
