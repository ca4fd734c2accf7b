"""Sentences with their places, in any script."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sentencex import get_sentence_boundaries  # type: ignore[import-untyped]

from engine.text.numbering import numbering_end

_LINE = re.compile(r"[^\r\n]+")
_CODE_FENCE = re.compile(r"\s*+```[\w+-]*\s*")
_WORD = re.compile(r"[^\W_]")
# The splitter's time grows with the square of its input, so a long line is given in stretches.
_STRETCH = 5000
_SURROGATE = re.compile("[\ud800-\udfff]")


class Sentence(NamedTuple):
    text: str
    start: int
    end: int


def sentences(text: str) -> list[Sentence]:
    """Each sentence, without its bullet or number. None crosses a line, and each has a word."""
    return [
        Sentence(text[start:end], start, end)
        for line in _LINE.finditer(text)
        if not _CODE_FENCE.fullmatch(line[0])
        for start, end in _spans(line[0], line.start())
        if _WORD.search(text, start, end)
    ]


def _spans(line: str, offset: int) -> Iterator[tuple[int, int]]:
    for start, end in pairwise([*_starts(line), len(line)]):
        piece = line[start:end]
        first, last = start + numbering_end(piece), start + len(piece.rstrip())
        if first < last:
            yield offset + first, offset + last


def _starts(line: str) -> Iterator[int]:
    position = numbering_end(line)
    yield position
    while position < len(line):
        stretch = _SURROGATE.sub("\ufffd", line[position : position + _STRETCH])
        # The English rules know every script's full stop; only their abbreviations are English.
        found = [position + each["start_index"] for each in get_sentence_boundaries("en", stretch)]
        yield from found[1:]
        # A stretch's last sentence may be cut off, so the next stretch begins with it.
        cut_off = len(found) > 1 and position + _STRETCH < len(line)
        position = found[-1] if cut_off else position + _STRETCH
