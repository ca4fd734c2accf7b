"""Finds a quotation that drops some of its source's words, or mends their spelling."""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA, LCSseq

from engine.text.layout import Span, TextLayout, numbering_end
from engine.text.words import UNSPACED

_WORD = re.compile(rf"(?={UNSPACED.pattern[:-1]}).|(?:(?!{UNSPACED.pattern[:-1]})[^\W_])+")
_LINE = re.compile(r".+")
_PARAGRAPH = re.compile(r"\S.*(?:\n[ \t]*\S.*)*")
_BREAK = re.compile(r"[.!?]\s|[\n。！？]")
_ELLIPSIS = re.compile(r"\.\.\.|…")
_WORDS_PER_ADDITION = 10
"""A quotation may have one word in this many that its source lacks."""
_SHORTEST_MISSPELT = 4
# These bound the work that a long text can cause.
_LONGEST_UNIT = 20_000
_MOST_UNITS = 20


class NearQuotes:
    """An index of a text's units: its list items, sentences and paragraphs.

    A quotation's words must stand in order within one unit. In prose it may not skip the end of a
    sentence, unless it has an ellipsis. So a step cannot be pieced together from two others.
    """

    def __init__(self, layout: TextLayout) -> None:
        self._text = text = _LINE.sub(_without_mark, layout.text)
        prose = (*layout.sentences, *(each.span() for each in _PARAGRAPH.finditer(layout.text)))
        self._items = set(layout.items)
        units = sorted([*layout.items, *prose], key=lambda span: span[1] - span[0])
        self._units = [(start, end) for start, end in units if end - start <= _LONGEST_UNIT]
        self._words = [_words(text[start:end]) for start, end in self._units]
        # With one character for each word, all units are compared at the speed of strings.
        vocabulary = dict.fromkeys(chain.from_iterable(self._words))
        self._codes = dict(zip(vocabulary, map(chr, range(1, sys.maxunicode)), strict=False))
        self._coded = [self._in_code(words) for words in self._words]

    def places(self, quote: str) -> list[Span]:
        """The places that differ least from the quotation."""
        wanted = _words(_LINE.sub(_without_mark, quote))
        likely = process.extract(
            self._in_code(wanted),
            self._coded,
            scorer=LCSseq.similarity,
            score_cutoff=max(len(wanted) // 2, 1),
            limit=_MOST_UNITS,
        )
        abridged = bool(_ELLIPSIS.search(quote))
        found = [fit for _, _, at in likely for fit in self._fit(wanted, at, abridged=abridged)]
        least = min((differences for differences, _ in found), default=None)
        return sorted({span for differences, span in found if differences == least})

    def _in_code(self, words: Sequence[str]) -> str:
        return "".join(self._codes.get(word, "\0") for word in words)

    def _fit(
        self, wanted: Sequence[str], at: int, *, abridged: bool
    ) -> Iterator[tuple[tuple[int, int], Span]]:
        """If the words fit this unit: how many of them are added and skipped, and their place."""
        unit, words = self._units[at], self._words[at]
        respelt = [_as_spelt_in(words, word) for word in wanted]
        runs = [run for run in LCSseq.editops(words, respelt).as_matching_blocks() if run.size]
        added = len(wanted) - sum(run.size for run in runs)
        if not runs or added > len(wanted) // _WORDS_PER_ADDITION:
            return
        places = [word.span() for word in _WORD.finditer(self._text, *unit)]
        gaps = [(a.a + a.size, b.a) for a, b in pairwise(runs) if a.a + a.size < b.a]
        if not (unit in self._items or abridged) and any(
            _BREAK.search(self._text, places[first - 1][1], places[last][0]) for first, last in gaps
        ):
            return
        span = places[runs[0].a][0], places[runs[-1].a + runs[-1].size - 1][1]
        yield (added, sum(last - first for first, last in gaps)), span


def _without_mark(line: re.Match[str]) -> str:
    """The line with spaces in place of its list mark, so that offsets stay the same."""
    return line[0][numbering_end(line[0]) :].rjust(len(line[0]))


def _words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]


def _as_spelt_in(words: Sequence[str], word: str) -> str:
    """The source's spelling of a word that is one keystroke away. Figures must be exact."""
    if word in words or len(word) < _SHORTEST_MISSPELT or not word.isalpha():
        return word
    near = process.extractOne(word, words, scorer=OSA.distance, score_cutoff=1)
    return near[0] if near else word
