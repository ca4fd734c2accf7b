"""Finds quotations in the text that they were taken from.

A model that quotes keeps the words but not the spacing, Markdown, case or quotation marks. So
only letters and digits are compared, and a match then grows over the punctuation around it: the
same words give the same span however they were quoted.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from engine.text.numbering import numbering_end, without_numbering

Span = tuple[int, int]

# A link's target and a code fence's language are Markdown, though they are made of letters.
_TOKEN = re.compile(r"\]\([^\s()]{1,500}\)|```[\w+-]{1,20}(?=\r?\n|\Z)|([^\W_]+)")
_LINE_REST = re.compile(r"(?:\]\([^\s()]{1,500}\)|[^\w\r\n]|_){0,80}+(?=[\r\n]|\Z)")
_CLOSING_FENCE = re.compile(r"\W{0,80}?```")
_OPENING = ("Ps", "Pi")
_STOPS = tuple(".!?。！？।؟")
# These bound the work that a long and repetitive text can cause.
_MOST_PLACES = 1000
_LONGEST_LEAD = 80


def letters(text: str) -> str:
    """What is compared: the letters and digits, without case or accents."""
    if text.isascii():
        return "".join(_TOKEN.findall(text)).lower()
    return _project(text)[0]


def locate(quotes: Iterable[str], text: str) -> list[Span | None]:
    """Each quotation's place, without its numbering; None for one that is not there.

    A repeated quotation takes the next free place. Of several places, a whole line or sentence
    beats a mention in passing, and one that follows the previous quotation beats an earlier one.
    """
    haystack, offsets = _project(text)
    taken = bytearray(len(text))
    previous = (0, 0)

    @cache
    def places(needle: str) -> list[tuple[int, Span]]:
        return [
            (_loose_ends(text, each), each) for each in _places(needle, haystack, offsets, text)
        ]

    def rank(place: tuple[int, Span]) -> tuple[bool, int, bool]:
        loose_ends, span = place
        return taken.find(1, *span) >= 0, loose_ends, span < previous

    found: list[Span | None] = []
    for quote in quotes:
        candidates = places(letters(without_numbering(quote)))
        best = min(candidates, key=rank, default=None)
        found.append(span := best[1] if best else None)
        if best and span:
            if rank(best)[0]:  # no place is free: a judge that loops must not cost a search each
                candidates[:] = [best]
            start, end = previous = span
            taken[start:end] = b"\1" * (end - start)
    return found


def quoted_text(text: str, span: Span) -> str:
    """The text of a span, less an emphasis mark whose other half went with the numbering."""
    start, end = span
    lead = _lead(text, start)
    if lead is not None and numbering_end(lead + text[start:end]) == len(lead):
        return without_numbering(lead + text[start:end])
    return text[start:end]


def _lead(text: str, start: int) -> str | None:
    """What precedes `start` on its line; None if that is too much to be a step's numbering."""
    lead = text[max(start - _LONGEST_LEAD, 0) : start].rpartition("\n")[2]
    return lead if len(lead) < _LONGEST_LEAD else None


def _first_on_line(text: str, start: int) -> int | None:
    """Where the line's content begins, if only numbering and marks stand before `start`."""
    if (lead := _lead(text, start)) is None:
        return None
    first = numbering_end(text, start - len(lead))
    return first if first <= start and not any(map(str.isalnum, text[first:start])) else None


def _project(text: str) -> tuple[str, list[int]]:
    """The letters of a text, and where each came from."""
    kept: list[str] = []
    offsets: list[int] = []
    for token in _TOKEN.finditer(text):
        if not (word := token[1]):
            continue
        if word.isascii():
            kept.append(word.lower())
            offsets += range(*token.span())
            continue
        for offset, character in enumerate(word, token.start()):
            bare = [c for c in unicodedata.normalize("NFKD", character).casefold() if c.isalnum()]
            kept += bare
            offsets += [offset] * len(bare)
    return "".join(kept), offsets


def _places(needle: str, haystack: str, offsets: Sequence[int], text: str) -> Iterator[Span]:
    at = -1
    for _ in range(_MOST_PLACES if needle else 0):
        if (at := haystack.find(needle, at + 1)) < 0:
            return
        start, end = offsets[at], offsets[at + len(needle) - 1] + 1
        if not _inside_word(text, start) and not _inside_word(text, end):
            yield _grow_left(text, start), _grow_right(text, start, end)


def _inside_word(text: str, at: int) -> bool:
    """Only scripts with case can tell: the others may put no space between words."""
    around = text[max(at - 1, 0) : at + 1]
    return len(around) == 2 and all(c.isdigit() or c.lower() != c.upper() for c in around)


def _grow_left(text: str, start: int) -> int:
    if (first := _first_on_line(text, start)) is not None:
        return first
    left = start
    while left and not (text[left - 1].isspace() or text[left - 1].isalnum()):
        left -= 1
    if not left or text[left - 1].isspace():
        return left
    while start > left and unicodedata.category(text[start - 1]) in _OPENING:
        start -= 1
    return start


def _grow_right(text: str, start: int, end: int) -> int:
    if text.count("```", start, end) % 2 and (fence := _CLOSING_FENCE.match(text, end)):
        return fence.end()
    if rest := _LINE_REST.match(text, end):
        return end + len(rest[0].rstrip())
    while end < len(text) and not (
        text[end].isspace() or text[end].isalnum() or unicodedata.category(text[end]) in _OPENING
    ):
        end += 1
    return end


def _loose_ends(text: str, span: Span) -> int:
    """0 for a whole line; more for each end that is only a sentence's, or not even that."""
    start, end = span
    opens_line = _first_on_line(text, start) is not None
    opens_sentence = text[max(start - 4, 0) : start].rstrip().endswith(_STOPS)
    closes_line = bool(_LINE_REST.match(text, end))
    closes_sentence = text.endswith(_STOPS, start, end)
    return (0 if opens_line else 2 - opens_sentence) + (0 if closes_line else 2 - closes_sentence)
