"""Finds quotations in the text that they were taken from.

A model that quotes keeps the words but not the spacing, Markdown, case or quotation marks. So
only letters and digits are compared, and a match then grows over the punctuation around it: the
same words give the same span however they were quoted. A quotation whose letters are not there may
still be found by its words (`near_quotes`).
"""

from __future__ import annotations

import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from engine.text.layout import Span, TextLayout, numbering_end, without_numbering

if TYPE_CHECKING:
    from engine.text.near_quotes import NearQuotes

# Markup that is made of letters, and that a quotation leaves out.
_MARKUP = (
    r"\]\((?:[^\s()]|\([^\s()]{0,100}\)){1,500}+\)"  # a link's target
    r"|```[\w+-]{1,20}(?=\r?\n|\Z)"  # a code fence's language
    r"|</?(?:[abipu]|[ou]l|li|br|em|strong|span|div|code|h\d|t[rdh]|su[bp])(?: [^<>]{0,200})?/?>"
    r"|&(?:amp|nbsp|lt|gt|quot|apos|deg|[mn]dash|#\d{1,5});"
    r"|\\(?:circ|text|mathrm|[dt]?frac|times|n(?=[A-Z\d\W]))"  # LaTeX, and an escaped newline
)
_TOKEN = re.compile(rf"{_MARKUP}|([^\W_]+)")
_LINE_REST = re.compile(r"(?:\]\([^\s()]{1,500}\)|[^\w\r\n]|_){0,80}+(?=[\r\n]|\Z)")
_CLOSING_FENCE = re.compile(r"\W{0,80}?```")
_OPENING = ("Ps", "Pi")
_SENTENCE_ENDS = tuple(".!?。！？।؟")
# These bound the work that a long and repetitive text can cause.
_MOST_PLACES = 1000
_LONGEST_LEAD = 80


def letters(text: str) -> str:
    """The text's letters and digits, without case or accents, by which quotations are compared."""
    kept = "".join(_TOKEN.findall(text))
    return kept.lower() if kept.isascii() else "".join(map(_bare, kept))


class QuotedText(TextLayout):
    """A text in which quotations are looked up."""

    def __init__(self, text: str, breaks: Sequence[int] = ()) -> None:
        super().__init__(text, breaks)
        # An answer's quotations are located when it is checked, and again when it is used.
        self._places, self._chosen = cache(self._find_places), cache(self._choose_places)

    def locate(self, quotes: Iterable[str]) -> list[Span | None]:
        """Each quotation's place, without its numbering; None for one that is not in the text.

        Where a quotation has several places, the choice is made for all of them together.
        """
        return list(self._chosen(tuple(quotes)))

    def _choose_places(self, quotes: tuple[str, ...]) -> list[Span | None]:
        choices = [self._places(without_numbering(quote)) for quote in quotes]
        best = iter(_best_path([places for places in choices if places]))
        found: list[Span | None] = []
        for places in choices:
            span = next(best) if places else None
            if span in found:  # a repeated quotation takes another of its places, if one is free
                span = next((each.span for each in sorted(places) if each.span not in found), span)
            found.append(span)
        return found

    @cached_property
    def _letters(self) -> tuple[str, list[int]]:
        return _letters_with_offsets(self.text)

    @cached_property
    def _near(self) -> NearQuotes:
        from engine.text.near_quotes import NearQuotes  # slow to import, and seldom needed

        return NearQuotes(self)

    def _find_places(self, quote: str) -> list[_Place]:
        text, needle = self.text, letters(quote)
        spans = list(_exact_places(needle, *self._letters, text))
        if needle and not spans:
            spans = self._near.places(quote)
        spans = [(_grow_left(text, start), _grow_right(text, start, end)) for start, end in spans]
        return [_Place(_loose_ends(text, span), span) for span in spans]


class _Place(NamedTuple):
    loose_ends: int
    span: Span


class _Path(NamedTuple):
    """A place for each quotation so far, the last of which is `span`."""

    cost: tuple[int, int, int]
    """How often it steps back in the text, its loose ends, and the characters that it skips."""
    span: Span
    earlier: _Path | None = None


_COST = attrgetter("cost")


def _best_path(choices: Sequence[Sequence[_Place]]) -> list[Span]:
    """Choose one place for each quotation, so that no step is taken from a recap.

    What matters most is that they stand in the order quoted, then that they are whole lines and
    not mentions in passing, and then that they are close together.
    """
    if not choices:
        return []
    paths = [_Path((0, loose_ends, 0), span) for loose_ends, span in choices[0]]
    for places in choices[1:]:
        paths = list(_extended(paths, places))
    path: _Path | None = min(paths, key=_COST)
    spans = []
    while path:
        spans.append(path.span)
        path = path.earlier
    return spans[::-1]


def _extended(paths: Sequence[_Path], places: Sequence[_Place]) -> Iterator[_Path]:
    """The cheapest path to each place, in one pass. Both sequences are in order of position."""
    cheapest, waiting = min(paths, key=_COST), deque(paths)
    # Of the paths that end before one place, the best is also the best for all later places.
    best_ended = None
    for place in places:
        cost, earlier = _cost_to(place, cheapest), cheapest
        while waiting and waiting[0].span[1] <= place.span[0]:
            path = waiting.popleft()
            if not best_ended or _cost_to(place, path) < _cost_to(place, best_ended):
                best_ended = path
        if best_ended and (onward := _cost_to(place, best_ended)) <= cost:
            cost, earlier = onward, best_ended
        yield _Path(cost, place.span, earlier)


def _cost_to(place: _Place, path: _Path) -> tuple[int, int, int]:
    steps_back, loose_ends, skipped = path.cost
    gap = place.span[0] - path.span[1]
    return steps_back + (gap < 0), loose_ends + place.loose_ends, skipped + max(gap, 0)


def quoted_text(text: str, span: Span) -> str:
    """The text of a span, without a closing `**` whose opening half is in its numbering."""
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


def _letters_with_offsets(text: str) -> tuple[str, list[int]]:
    """What `letters` gives, and the offset in the text of each of those characters."""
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
            kept.append(bare := _bare(character))
            offsets += [offset] * len(bare)
    return "".join(kept), offsets


@cache
def _bare(character: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", character).casefold()))


def _exact_places(needle: str, haystack: str, offsets: Sequence[int], text: str) -> Iterator[Span]:
    at = -1
    for _ in range(_MOST_PLACES if needle else 0):
        if (at := haystack.find(needle, at + 1)) < 0:
            return
        start, end = offsets[at], offsets[at + len(needle) - 1] + 1
        if not _inside_word(text, start) and not _inside_word(text, end):
            yield start, end


def _inside_word(text: str, at: int) -> bool:
    """Only digits and scripts with case are tested, since others may not space their words."""
    around = text[max(at - 1, 0) : at + 1]
    return len(around) == 2 and all(c.isdigit() or c.lower() != c.upper() for c in around)


def _grow_left(text: str, start: int) -> int:
    """Move the start of a match back over the punctuation that belongs to it."""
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
    """Move the end of a match on over the punctuation or the code fence that closes it."""
    if text.count("```", start, end) % 2 and (fence := _CLOSING_FENCE.match(text, end)):
        return fence.end()
    if rest := _LINE_REST.match(text, end):
        return end + len(rest[0].rstrip())
    while end < len(text) and not (
        text[end].isspace()
        or text[end].isalnum()
        or unicodedata.category(text[end]) in _OPENING
        or (text[end] == "<" and _TOKEN.match(text, end))
    ):
        end += 1
    return end


def _loose_ends(text: str, span: Span) -> int:
    """Each end of the span adds 0 at the edge of a line, 1 at that of a sentence, and else 2."""
    start, end = span
    opens_line = _first_on_line(text, start) is not None
    opens_sentence = text[max(start - 4, 0) : start].rstrip().endswith(_SENTENCE_ENDS)
    closes_line = bool(_LINE_REST.match(text, end))
    closes_sentence = text.endswith(_SENTENCE_ENDS, start, end)
    return (0 if opens_line else 2 - opens_sentence) + (0 if closes_line else 2 - closes_sentence)
