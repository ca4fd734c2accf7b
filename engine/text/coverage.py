"""Grows quotations to whole sentences and list items, and finds the text that they leave out."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

from engine.text.layout import Span, TextLayout, numbering_end, only_announces, without_numbering
from engine.text.quotes import letters

_LONGEST_FRAME = 100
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
_FIGURE = re.compile(r"[-−<>]?\d+(?:[.,/:]\d+)*")


def grown(spans: Sequence[Span], layout: TextLayout) -> list[Span]:
    """Each span, of several in order, with as much of its sentences and items as is free.

    Words between two spans of one sentence go to the second, as "do not" would.
    """
    text, units = layout.text, sorted([*layout.items, *layout.sentences])
    by_end = sorted((last, first) for first, last in units)
    sentence_starts = [start for start, _ in layout.sentences]
    result: list[Span] = []
    for at, (start, end) in enumerate(spans):
        floor = min(result[-1][1], start) if result else 0
        ceiling = spans[at + 1][0] if at + 1 < len(spans) else len(text)
        own = units[bisect_left(units, (floor, 0)) : bisect_left(units, (end, 0))]
        left = min((first for first, last in own if last > start), default=start)
        if before := bisect_right(sentence_starts, start):
            first, last = layout.sentences[before - 1]
            if first < floor and start < last:
                left = numbering_end(text, _skip(_LEADING_MARKS, text, floor))
        closing = by_end[bisect_left(by_end, (end, 0)) : bisect_left(by_end, (ceiling + 1, 0))]
        right = max((last for last, first in closing if first < end), default=end)
        result.append(
            (
                left if _says_something(text[left:start]) else start,
                right if _says_something(text[end:right]) else end,
            )
        )
    return result


def left_out(
    covered: Iterable[Span], layout: TextLayout, *, request: str, ignored: Iterable[Span] = ()
) -> list[Span]:
    """The list items, sentences and parts of sentences that are neither covered nor ignored.

    A sentence that only repeats a covered one, or only announces the answer to the `request`, is
    not left out.
    """
    text, taken = layout.text, bytearray(len(layout.text))
    for start, end in covered:
        taken[start:end] = b"\1" * (end - start)
    said = {_gist("")} | {
        _gist(text[start:end]) for start, end in layout.sentences if taken.find(0, start, end) < 0
    }
    for start, end in ignored:
        taken[start:end] = b"\1" * (end - start)
    pieces: list[Span] = []
    for at, unit in enumerate((*layout.items, *layout.sentences)):
        is_item = at < len(layout.items)
        if is_item and taken.find(1, *unit) >= 0:
            continue
        for start, end in _free(taken, *unit):
            piece = text[start:end]
            if (start, end) == unit:
                frames = _only_frames(text, unit, is_item, request)
                matters = not frames and _gist(piece) not in said
            else:
                matters = _says_something(piece)
            if matters:
                pieces.append((_skip(_LEADING_MARKS, text, start), start + len(piece.rstrip())))
        taken[slice(*unit)] = b"\1" * (unit[1] - unit[0])
    return sorted(pieces)


def _gist(sentence: str) -> tuple[str, ...]:
    """What two sentences share if one repeats the other. Figures count, or 1.5 would equal 15."""
    return letters(sentence), *_FIGURE.findall(sentence)


def _says_something(text: str) -> bool:
    """It has more than punctuation and a step's number."""
    bare = _SYMBOLS.sub("", text)
    return bool(letters(text) and letters(without_numbering(bare))) and not _OTHER_MARK.fullmatch(
        bare
    )


def _free(taken: bytearray, start: int, end: int) -> Iterator[Span]:
    while (start := taken.find(0, start, end)) >= 0:
        stop = taken.find(1, start, end)
        stop = end if stop < 0 else stop
        yield start, stop
        start = stop


def _only_frames(text: str, span: Span, is_item: bool, request: str) -> bool:
    """A bare courtesy, or a table's header, a heading or a lead-in that only announces."""
    start, end = span
    if end - start > _LONGEST_FRAME:
        return False
    if _COURTESY.fullmatch(text, start, end):
        return True
    lead_in = _LEAD_IN.fullmatch(text, start, end)
    line = text[max(start - _LONGEST_FRAME, 0) : end].rpartition("\n")[2].strip()
    is_title = not is_item and (lead_in or _HEADING.fullmatch(line))
    wording = lead_in[1] if lead_in else text[start:end]
    return bool(is_title or _TABLE_RULE.match(text, end)) and only_announces(wording, request)


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start
