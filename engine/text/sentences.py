"""Sentences with their places, in any script."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from sentencex import get_sentence_boundaries  # type: ignore[import-untyped]

from engine.text.numbering import numbering_end

_LINE = re.compile(r"[^\r\n]+")
_CODE_FENCE = re.compile(r"\s*+```[\w+-]*\s*")
_WORD = re.compile(r"[^\W_]")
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
    start = numbering_end(line)
    # The English rules know every script's full stop; only their abbreviations are English.
    found = get_sentence_boundaries("en", _SURROGATE.sub("\ufffd", line[start:]))
    offset += start
    for each in found:
        piece = each["text"]
        first = each["start_index"] + numbering_end(piece)
        last = each["start_index"] + len(piece.rstrip())
        if first < last:
            yield offset + first, offset + last
