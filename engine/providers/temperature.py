"""The models that accept a temperature and take no notice of it."""

import re

_IGNORING = re.compile(r"(gemini|vertex):gemini-3\.([678]-flash|5-flash-lite)")


def ignores_temperature(judge: str) -> bool:
    return bool(_IGNORING.match(judge))
