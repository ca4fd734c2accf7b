"""Finds quotations in the text that they were taken from.

A model that quotes keeps the words but not the spacing, Markdown, case or quotation marks. So
only letters and digits are compared, and a match then grows over the punctuation around it: the
same words give the same span however they were quoted.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from engine.text.numbering import numbering_end, without_numbering

Span = tuple[int, int]

# A link's target and a code fence's language are Markdown, though they are made of letters.
_TOKEN = re.compile(r"\]\([^\s()]{1,500}\)|```[\w+-]{1,20}(?=\r?\n)|([^\W_]+)")
_LINE_REST = re.compile(r"(?:\]\([^\s()]{1,500}\)|[^\w\r\n]|_)*(?=[\r\n]|\Z)")
_CLOSING_FENCE = re.compile(r"\W*?```")
_OPENING = ("Ps", "Pi")
_STOPS = tuple(".!?。！？।؟")
_MOST_PLACES = 1000


def letters(text: str) -> str:
    """What is compared: the letters and digits, without case or accents."""
    return _project(text)[0]


def locate(quotes: Iterable[str], text: str) -> list[Span | None]:
    """Each quotation's place, without its numbering; None for one that is not there.

    A repeated quotation takes the next free place. Of several places, a whole line or sentence
    beats a mention in passing, and one that follows the previous quotation beats an earlier one.
    """
    haystack, offsets = _project(text)
    taken: list[Span] = []

    def rank(span: Span) -> tuple[bool, int, bool]:
        overlaps = any(span[0] < end and start < span[1] for start, end in taken)
        return overlaps, _loose_ends(text, span), bool(taken) and span < taken[-1]

    found: list[Span | None] = []
    for quote in quotes:
        best = None
        needle = letters(without_numbering(quote))
        for span in islice(_places(needle, haystack, offsets, text), _MOST_PLACES):
            if best is None or rank(span) < rank(best):
                best = span
            if not any(rank(best)):
                break
        found.append(best)
        if best:
            taken.append(best)
    return found


def quoted_text(text: str, span: Span) -> str:
    """The text of a span, less an emphasis mark whose other half went with the numbering."""
    line = text.rfind("\n", 0, span[0]) + 1
    if numbering_end(text, line) == span[0]:
        return without_numbering(text[line : span[1]])
    return text[span[0] : span[1]]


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
    at = haystack.find(needle) if needle else -1
    while at >= 0:
        start, end = offsets[at], offsets[at + len(needle) - 1] + 1
        if not _inside_word(text, start) and not _inside_word(text, end):
            yield _grow_left(text, start), _grow_right(text, start, end)
        at = haystack.find(needle, at + 1)


def _inside_word(text: str, at: int) -> bool:
    """Only scripts with case can tell: the others may put no space between words."""
    around = text[max(at - 1, 0) : at + 1]
    return len(around) == 2 and all(c.isdigit() or c.lower() != c.upper() for c in around)


def _grow_left(text: str, start: int) -> int:
    first = numbering_end(text, text.rfind("\n", 0, start) + 1)
    if first <= start and not any(map(str.isalnum, text[first:start])):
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
    opens_line = numbering_end(text, text.rfind("\n", 0, start) + 1) == start
    opens_sentence = text[max(start - 4, 0) : start].rstrip().endswith(_STOPS)
    closes_line = bool(_LINE_REST.match(text, end))
    closes_sentence = text[start:end].endswith(_STOPS)
    return (0 if opens_line else 2 - opens_sentence) + (0 if closes_line else 2 - closes_sentence)
