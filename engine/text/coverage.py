"""Grows quotations to whole sentences and list items, and finds the text that they leave out."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from engine.text.layout import Span, TextLayout, numbering_end, only_announces, without_numbering
from engine.text.quotes import letters

_LONGEST_PADDING = 100
_LEADING_MARKS = re.compile(r"[\s.,;:!?，。；、]*")
_SYMBOLS = re.compile(r"\A\W+")
_OTHER_MARK = re.compile(r"(?:\d{1,3}\s*\||[a-z]\.)\W*")
_TABLE_RULE = re.compile(r"[ \t]*\r?\n[ |:]*-{3}[-|: ]*\|")
_COURTESY = re.compile(
    r"\W*(?:(?:sure|certainly|of course|absolutely|okay|ok|enjoy|good luck|have fun|that['’]s it"
    r"|(?:i )?hope (?:this|that) helps|happy \w+ing|here you go)\W*)+",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"(\D{1,80})[:：][*_ ]*(?:\d\.)?")
_HEADING = re.compile(r"#{1,6} \D{1,60}|(\*\*|__)[^\d*_.!]{1,40}\1")
_NOT_TAKEN = re.compile(b"\0+")
_FIGURE = re.compile(r"[-−<>]?\d+(?:[.,/:]\d+)*")


def grown(spans: Sequence[Span], layout: TextLayout) -> list[Span]:
    """Widen each span to its whole sentences and list items, as far as its neighbours allow.

    The spans are in order. Words between two spans of one sentence go to the second, because they
    may reverse its sense, as "but never" does.
    """
    text, units = layout.text, sorted([*layout.items, *layout.sentences])
    by_end = sorted((last, first) for first, last in units)
    sentence_starts = [start for start, _ in layout.sentences]
    result: list[Span] = []
    for at, (start, end) in enumerate(spans):
        floor = min(result[-1][1], start) if result else 0
        ceiling = spans[at + 1][0] if at + 1 < len(spans) else len(text)
        # The units that open after the span before, and that reach into this one.
        own = units[bisect_left(units, (floor, 0)) : bisect_left(units, (end, 0))]
        left = min((first for first, last in own if last > start), default=start)
        if before := bisect_right(sentence_starts, start):
            first, last = layout.sentences[before - 1]
            if first < floor and start < last:
                left = numbering_end(text, _past_punctuation(text, floor))
        # The units that close before the next span, and that open within or before this one.
        closing = by_end[bisect_left(by_end, (end, 0)) : bisect_left(by_end, (ceiling + 1, 0))]
        right = max((last for last, first in closing if first < end), default=end)
        left = left if _says_something(text[left:start]) else start
        right = right if _says_something(text[end:right]) else end
        result.append((left, right))
    return result


def left_out(
    covered: Iterable[Span], layout: TextLayout, *, request: str, ignored: Iterable[Span] = ()
) -> list[Span]:
    """The list items, sentences and parts of sentences that are neither covered nor ignored.

    A sentence that only repeats a covered one, or only announces the answer to the `request`, is
    not left out.
    """
    text = layout.text
    taken = bytearray(len(text))  # 1 for each character that is accounted for
    for start, end in covered:
        taken[start:end] = b"\1" * (end - start)
    whole = [text[start:end] for start, end in layout.sentences if taken.find(0, start, end) < 0]
    said = set(map(_gist, ["", *whole]))
    for start, end in ignored:
        taken[start:end] = b"\1" * (end - start)
    pieces: list[Span] = []
    for at, unit in enumerate((*layout.items, *layout.sentences)):
        is_item = at < len(layout.items)
        if is_item and taken.find(1, *unit) >= 0:
            continue  # part of it is taken, so the rest is looked at sentence by sentence
        for start, end in [free.span() for free in _NOT_TAKEN.finditer(taken, *unit)]:
            piece = text[start:end]
            if (start, end) == unit:
                matters = not _is_padding(text, unit, is_item, request) and _gist(piece) not in said
            else:
                matters = _says_something(piece)
            if matters:
                pieces.append((_past_punctuation(text, start), start + len(piece.rstrip())))
        taken[slice(*unit)] = b"\1" * (unit[1] - unit[0])
    return sorted(pieces)


def _gist(sentence: str) -> tuple[str, ...]:
    """What two sentences share if one repeats the other. Figures count, or 1.5 would equal 15."""
    return letters(sentence), *_FIGURE.findall(sentence)


def _says_something(text: str) -> bool:
    """Whether the text has more than punctuation and a step's number."""
    bare = _SYMBOLS.sub("", text)
    has_words = letters(text) and letters(without_numbering(bare))
    return bool(has_words) and not _OTHER_MARK.fullmatch(bare)


def _is_padding(text: str, span: Span, is_item: bool, request: str) -> bool:
    """Whether it is a bare courtesy, or a heading, lead-in or table header that says nothing."""
    start, end = span
    if end - start > _LONGEST_PADDING:
        return False
    if _COURTESY.fullmatch(text, start, end):
        return True
    lead_in = _LEAD_IN.fullmatch(text, start, end)
    line = text[max(start - _LONGEST_PADDING, 0) : end].rpartition("\n")[2].strip()
    is_title = not is_item and (lead_in or _HEADING.fullmatch(line))
    wording = lead_in[1] if lead_in else text[start:end]
    return bool(is_title or _TABLE_RULE.match(text, end)) and only_announces(wording, request)


def _past_punctuation(text: str, start: int) -> int:
    found = _LEADING_MARKS.match(text, start)
    return found.end() if found else start
