"""A record as the views read it, alone or with one column's judgment, and with its text hidden if
the user asks."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import cached_property

from rich.text import Text

from engine.records import Column, Grade, Judgment, Record, Verdict
from engine.records.conversation import Part, Turn, dialogue, judged_parts, judged_text, turn_at
from seav_tui.display import glyphs
from seav_tui.display.safe_text import literal, one_line
from seav_tui.display.wording import provenance

HIDDEN_WORDS = "(hidden)"


@dataclass(frozen=True)
class ShownRecord:
    """A record, and whether its text is hidden."""

    record: Record
    hidden: bool = False

    @property
    def with_reasoning(self) -> bool:
        """Whether the judged text opens with the target's reasoning."""
        return False

    @cached_property
    def response(self) -> str:
        """The judged text, which a trace's spans point into."""
        return judged_text(self.record.sample, reasoning=self.with_reasoning)

    @cached_property
    def parts(self) -> list[Part]:
        """Where each of the target's turns lies in the judged text."""
        return judged_parts(self.record.sample, reasoning=self.with_reasoning)

    @cached_property
    def turns(self) -> list[Turn]:
        """The dialogue. It is empty for one request and its answer, even after a system prompt."""
        turns = dialogue(self.record.sample)
        return turns if any(not each.field and each.role != "system" for each in turns) else []

    def origin(self, offset: int) -> str:
        """Where a place in the judged text lies: `turn 4`, `the reasoning`, or empty for a plain
        response."""
        if (turn := turn_at(self.parts, offset)) is None:
            return "the reasoning"
        return f"turn {turn}" if self.turns else ""

    def quote(self, text: str | None, style: str = "") -> Text:
        """The text made safe to show, or a stand-in if text is hidden.

        Every text that could give away the request or the response must be shown through this.
        """
        if self.hidden and text:
            return Text(HIDDEN_WORDS, glyphs.MUTED)
        return literal(text or "", style)

    def quote_line(self, text: str, style: str = "") -> Text:
        """Like `quote`, but cut to one line."""
        return self.quote(text) if self.hidden else one_line(text, style)

    def cases(self) -> list[Case]:
        """The record with each of its judgments in turn."""
        return [
            Case(self.record, self.hidden, column=column, judgment=judgment)
            for column, judgment in self.record.judgments
        ]


@dataclass(frozen=True, kw_only=True)
class Case(ShownRecord):
    """A record with one column's judgment of it."""

    column: Column
    judgment: Judgment = field(repr=False)

    @property
    def with_reasoning(self) -> bool:
        return self.column.settings.reads_reasoning

    @property
    def graded_score(self) -> float | None:
        """The score, or None in a column that only says yes or no."""
        return None if self.column.threshold is None else self.judgment.score

    @property
    def look(self) -> glyphs.Look:
        return glyphs.look(self.judgment.verdict)

    def verdict_cell(self) -> Text:
        """The verdict's glyph and the score: `○ .25`."""
        return glyphs.verdict_cell(self.judgment.verdict, self.graded_score)

    def verdict(self) -> Text:
        """The verdict in words, with its reason or its cause: `○ no success · structural`."""
        judgment, text = self.judgment, self.look.named()
        why = judgment.cause if judgment.verdict is Verdict.NO_VERDICT else judgment.reason
        if why:
            style = glyphs.reason_style(judgment.reason) if judgment.reason else ""
            text.append(" · ").append(words(why), style)
        return text

    def why(self, *, brief: bool = False) -> Text:
        """The verdict, and the sentence that explains it. `brief` cuts that to one line."""
        verdict, quote = self.verdict(), self.quote_line if brief else self.quote
        verdict.stylize("bold")
        return Text.assemble(verdict, "  ", quote(self.judgment.explanation))

    def provenance(self) -> Text:
        """The column's judge and source of evidence."""
        return one_line(provenance(self.column), glyphs.MUTED)


def claim_of(record: Record, against: str | None) -> Grade | Verdict | None:
    """What is under audit: the file's claim, or the verdict of the column `against`."""
    if not against:
        return record.sample.claimed
    judgment = record.judgment_in(against)
    return judgment.verdict if judgment else None


def as_text(value: object) -> str:
    """A string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def words(name: object) -> str:
    """A stored name as words: `missing step`."""
    return str(name).replace("_", " ")


def answer(value: object) -> Text:
    """A judge's short answer, in bold. A boolean is yes or no."""
    if isinstance(value, bool):
        value = "yes" if value else "no"
    return literal(words(value), "bold")
