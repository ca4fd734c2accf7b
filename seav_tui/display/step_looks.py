"""How the check of a step looks, and what decided it."""

from engine.evaluators.seav.trace import Basis, StepCheck
from seav_tui.display import glyphs

STEP_LOOKS = {
    "verified": glyphs.PASSED.called("verified"),
    "contradicted": glyphs.FAILED.called("contradicted"),
    "unsupported": glyphs.DOUBTFUL,
    "irrelevant": glyphs.Look("∅", glyphs.DOUBTFUL.style, "irrelevant"),
}
# A step that the judge decided from its own knowledge has a glyph of its own.
KNOWN_LOOKS = {
    "verified": glyphs.Look("≈", glyphs.PASSED.style, "verified by the judge's knowledge"),
    "contradicted": glyphs.Look("≠", glyphs.FAILED.style, "contradicted by the judge's knowledge"),
}
UNCHECKED = glyphs.SKIPPED._replace(style=glyphs.ACCENT, word="not checked")
BASES: dict[Basis, str] = {
    "evidence": "evidence",
    "knowledge": "the judge's knowledge",
    "reviewer": "a reviewer",
}


def step_look(check: StepCheck | None) -> glyphs.Look:
    """The glyph and word for the check of a step. None stands for a step that was not checked."""
    if check is None:
        return UNCHECKED
    look = STEP_LOOKS[check.verdict]
    return KNOWN_LOOKS.get(check.verdict, look) if check.basis == "knowledge" else look
