"""The models that take no notice of a temperature, and those that must not be given 0."""

import re

SAMPLED = "default_temperature"
"""In the settings of a column whose model may loop at 0. The first release gave such models 0."""

_IGNORING = re.compile(r"(gemini|vertex):gemini-3\.([678]-flash|5-flash-lite)")
_LOOPING = re.compile(r"(openai|azure):.*(qwen-?3(?!guard)|qwq|deepseek-r1)", re.IGNORECASE)


def ignores_temperature(judge: str) -> bool:
    return bool(_IGNORING.match(judge))


def loops_when_greedy(judge: str) -> bool:
    """Their makers warn that these repeat themselves endlessly when they think at temperature 0."""
    return bool(_LOOPING.match(judge))
