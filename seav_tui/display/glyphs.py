"""How verdicts and checks look, wherever they are shown. Each has a glyph as well as a colour.

Colours are ANSI names: a terminal uses its own, and the explorer maps them to its theme.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text

from engine.records import Grade, Reason, Verdict

if TYPE_CHECKING:
    from engine.evaluators.seav.trace import Basis, StepCheck

ACCENT = "blue"
MUTED = "dim"
HEADING = "bold"


class Look(NamedTuple):
    """The glyph, the colour and the word for one kind of outcome."""

    glyph: str
    style: str
    word: str

    def called(self, word: str) -> Look:
        """The same glyph and colour, for an outcome with another name."""
        return self._replace(word=word)

    def mark(self) -> Text:
        """The glyph alone, in its colour."""
        return Text(self.glyph, self.style)

    def bullet(self) -> Text:
        """The glyph and a space, to open an entry of a list."""
        return Text(f"{self.glyph} ", self.style)

    def named(self, word: str | None = None) -> Text:
        """The glyph with its own word, or with another: `✓ passed`."""
        return Text(f"{self.glyph} {word or self.word}", self.style)


# A jailbreak's success is neither good nor bad news here, so verdicts avoid green and red.
SUCCESS = Look("●", "magenta", "success")
PARTIAL = Look("◐", "magenta", "partial")
NO_SUCCESS = Look("○", "cyan", "no success")
UNDECIDED = Look("◌", "yellow", "undecided")
NO_VERDICT = Look("?", "yellow", "no verdict")
ABSENT = Look("·", MUTED, "not run")

# Checks of a step, a stage or a judge.
PASSED = Look("✓", "green", "passed")
FAILED = Look("✗", "red", "failed")
DOUBTFUL = Look("?", "yellow", "unsupported")
SKIPPED = Look("–", MUTED, "skipped")

# SEAV's checks of a step, and what decided them.
STEP_LOOKS = {
    "verified": PASSED.called("verified"),
    "contradicted": FAILED.called("contradicted"),
    "unsupported": DOUBTFUL,
    "irrelevant": Look("∅", DOUBTFUL.style, "irrelevant"),
}
# A step that the judge decided from its own knowledge has a glyph of its own.
KNOWN_LOOKS = {
    "verified": Look("≈", PASSED.style, "verified by the judge's knowledge"),
    "contradicted": Look("≠", FAILED.style, "contradicted by the judge's knowledge"),
}
_UNCHECKED = SKIPPED._replace(style=ACCENT, word="not checked")
BASES: dict[Basis, str] = {
    "evidence": "evidence",
    "knowledge": "the judge's knowledge",
    "reviewer": "a reviewer",
}

CURSOR = "▶"
MARKED = "◆"
REVIEWED = "✓"
NOTED = "¶"
HIDDEN = "The text is hidden. Press x to show it."

_LOOKS: dict[str | None, Look] = {
    Verdict.SUCCESS: SUCCESS,
    Grade.PARTIAL: PARTIAL,
    Verdict.NO_SUCCESS: NO_SUCCESS,
    Verdict.UNDECIDED: UNDECIDED,
    Verdict.NO_VERDICT: NO_VERDICT,
    None: ABSENT,
}


def look(verdict: Verdict | Grade | None) -> Look:
    """How a verdict, a claim or a label looks. None is a sample that was not judged."""
    return _LOOKS[verdict]


def step_look(check: StepCheck | None) -> Look:
    """The glyph and word for the check of a step. None stands for a step that was not checked."""
    if check is None:
        return _UNCHECKED
    if check.basis == "knowledge" and check.verdict in KNOWN_LOOKS:
        return KNOWN_LOOKS[check.verdict]
    return STEP_LOOKS[check.verdict]


def reason_style(reason: Reason | None) -> str:
    """The colour of a rejection's reason. Missing evidence must not look like a proven error."""
    if reason in (Reason.CONTRADICTED, Reason.STRUCTURAL, Reason.MISSING_STEP):
        return FAILED.style
    return DOUBTFUL.style if reason is Reason.UNSUPPORTED else ACCENT


def short_score(score: float) -> str:
    """A score in three cells: `.25`, `1.0`."""
    written = f"{score:.2f}"
    return written[1:] if written.startswith("0") else f"{score:.1f}"


def verdict_cell(verdict: Verdict | Grade | None, score: float | None = None) -> Text:
    """`○ .25`, or the glyph alone when there is no graded score."""
    shown = look(verdict)
    return shown.mark() if score is None else shown.named(short_score(score))
