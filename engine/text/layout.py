"""The list items and sentences of a text, by their places, and the marks that number them.

This is the one list parser. SEAV's extraction, the embedded judge and reordering all go by it.
A mark is what opens a list item, such as `1.`, `-` or `### Step 2:`.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from sentencex import get_sentence_boundaries  # type: ignore[import-untyped]

from engine.text.words import keywords, stem, words

Span = tuple[int, int]
"""The start and end of a stretch of text, as in a slice."""

_LINE = re.compile(r"^([ \t]*)\S.*", re.MULTILINE)
_LINE_OR_CODE = re.compile(r"^[ \t]*(?:```.*?(?:```[^\n]*|\Z)|\S[^\n]*)", re.MULTILINE | re.DOTALL)
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_HASHES = re.compile(r"(#{1,6})\s")
_RULE = re.compile(r"([-*_=])(?: ?\1){2,}")
_EMPHASISED = re.compile(r"(\*\*|__)[^*_]+\1:?")
_FAREWELL = re.compile(
    r"\W*(?:enjoy|bon app|good luck|have fun|happy|(?:i )?hope|let me know|feel free|voil[aà]"
    r"|(?:and )?(?:that['’]s|that is) (?:it|all)|(?:and )?there you|congratulations|(?:all )?done"
    r"|(?:by )?follow(?:ing)? these|if you (?:have|need) (?:any|more|further)"
    r"|in (?:summary|conclusion))\b",
    re.IGNORECASE,
)
_END_PUNCTUATION = tuple(".!?;,。！？")
_LONGEST_HEADING = 80
_MOST_LEVELS = 4

_STEP_WORD = (
    "step|stage|phase|paso|passo|étape|etape|schritt|stap|steg|krok|adım|langkah|bước"
    "|шаг|крок|الخطوة|चरण|步骤|步驟|ステップ|手順|단계"
)
_SPELLED = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_HAN = r"[\d一二三四五六七八九十]{1,3}"
_MARK = re.compile(
    rf"""
      \#{{1,6}}\s+ | >\s+ | [-*+–—]\s+(?:\[[ xX]\]\s+)? | [•◦▪‣・]\s*
    | (?:\*\*|__|\*)?
      (?:
          (?i:{_STEP_WORD}) \s*\#? (?:\d{{1,3}}|(?i:{_SPELLED}))
              (?: (?:\*\*|__)? [ ]* (?:[:：)、]|[.\-–—](?!\d)) | (?=(?:\*\*|__)?[ ]*\r?\n)
                | (?=(?:\*\*|__)?[ ]+[A-Z][a-z]) )
        | 第{_HAN}步[:：、，,.]? | \d{{1,3}}단계[:.]? | {_HAN}、 | [①-⑳] | \d\ufe0f?\u20e3
        | （\d{{1,3}}） | \d{{1,3}}(?:）|．(?!\d)|\.(?=[\u3040-\u9fff]))
        | (?: \d{{1,3}}(?:\.\d{{1,2}}){{0,4}}[.)] | \(\d{{1,3}}\) | \(?[a-zA-Z]\) )
              (?=[\s*_]|$)
        | (?: \d{{1,3}}(?:[.)]|[ ][-–—][ ]) | \[\d{{1,3}}\][ ] | [IVX]{{1,4}}[.)][ ] )
              (?=\*{{0,2}}[A-Z][a-z])
        | \d{{1,3}}:(?=[\s*_]+[^\s\d])
      )
      (?:(?:\*\*|__|\*)(?=\s|$))? \s*
    """,
    re.VERBOSE,
)
_FIGURE = re.compile(r"[-–+>] \d|\d+\.[ \t]*(?:\r?\n|\Z)")
"""After a step's number, `- 18 °C` and a lone `180.` are what the step says."""
_SPACE = re.compile(r"\s*")
_MOST_MARKS = 8
"""The longest run of marks that is read. Without it, many empty bullets take quadratic time."""

_ANY_LINE = re.compile(r"[^\r\n]+")
_CODE_FENCE = re.compile(r"\s*+```[\w+-]*\s*")
_WORD = re.compile(r"[^\W_]")
# The splitter's time grows with the square of its input, so a long line is given in stretches.
_STRETCH = 5000
_SURROGATE = re.compile("[\ud800-\udfff]")

# The words that a mere title may have. Any other could give an instruction ("Use lard"), or reverse
# the sense of what follows ("Mistakes").
_ANNOUNCING = """
    sure certainly course okay ok need follow way guide step instruction direction method procedure
    process recipe ingredient material tool supply equipment preparation overview
    introduction summary conclusion tip note detail action description answer example
    amount time order plan thing learn simple easy quick basic general right correct
    做法 步骤 材料
"""
_NEGATING = frozenset({"no", "not", "nor", "cannot", "t", "never", "avoid", "without"})
_SECTION_NUMBER = re.compile(r"\A\W*[^\W\d]+ \d{1,2}\b(?=\W*\Z|\W*[:.)–—-])")  # "Part 2: Baking"


class ListItem(NamedTuple):
    """An item of a list, by its place in the text."""

    start: int
    """Where its first line begins."""
    span: Span
    """Its words and body, without its mark. Empty for a bare mark."""
    numbered: bool
    number: int | None
    """None unless it is a whole number in digits."""
    depth: tuple[int, bool, bool]
    """Sorts outer items first: by indent, and then `### Step 1` before `1.` before a bullet."""


class _ItemLine(NamedTuple):
    """A line with text in it. A block of code counts as one."""

    text: str
    start: int
    end: int
    indent: int
    after_blank: bool


class TextLayout:
    """Where the sentences and list items of a text stand.

    No item runs over one of the `breaks`, which are offsets such as the start of a dialogue's turn.
    """

    def __init__(self, text: str, breaks: Sequence[int] = ()) -> None:
        self.text = text
        self._breaks = sorted([*breaks, len(text)])

    @cached_property
    def sentences(self) -> list[Span]:
        return [(each.start, each.end) for each in sentences(self.text)]

    @cached_property
    def items(self) -> list[Span]:
        """Every list item, with its body and without its mark, and before those inside it."""
        found = self._items(self._marks, len(self.text), _MOST_LEVELS)
        return [self._unbroken(*item) for item in found]

    @cached_property
    def main_items(self) -> list[ListItem]:
        """The items that are most likely the text's steps: none, or at least two.

        They are the outermost of those marked `1.`, else of those marked `a)` or `Step one`, else
        of the bullets. They may belong to several lists.
        """
        counted = [mark for mark in self._marks if mark.number is not None]
        numbered = [mark for mark in self._marks if mark.numbered]
        for marks in (counted, numbered, self._marks):
            sizes = Counter(mark.depth for mark in marks)
            if depth := min((depth for depth in sizes if sizes[depth] > 1), default=None):
                main = [mark for mark in marks if mark.depth == depth]
                return list(self._with_bodies(main, len(self.text)))
        return []

    @cached_property
    def numbered_lines(self) -> list[Span]:
        """The words on the first line of each numbered item."""
        return [mark.span for mark in self._marks if mark.numbered]

    @cached_property
    def _marks(self) -> list[ListItem]:
        """An item for each marked line outside code. Their spans end with that line."""
        marks, in_code = [], False
        for line in _LINE.finditer(self.text):
            in_code ^= line[0].count("```") % 2 == 1
            length = min(numbering_end(line[0] + "\n"), len(line[0]))
            mark = line[0][:length].strip()
            if mark.strip("#> ") and not in_code:
                numbered = any(map(str.isalnum, mark))
                digits = _NUMBER.search(mark)
                number = int(digits[0]) if digits and digits[0].isdecimal() else None
                titled = "#" in mark or sum(map(str.isalpha, mark)) > 1
                depth = (len(line[1].expandtabs(4)) // 2, not titled, not numbered)
                words = (line.start() + length, line.start() + len(line[0].rstrip()))
                marks.append(ListItem(line.start(), words, numbered, number, depth))
        return marks

    def _unbroken(self, start: int, end: int) -> Span:
        """The span, cut short at the first break within it."""
        limit = self._breaks[bisect_right(self._breaks, start)]
        return (start, end) if end <= limit else (start, len(self.text[:limit].rstrip()))

    def _items(self, marks: Sequence[ListItem], end: int, levels: int) -> Iterator[Span]:
        """The spans of the outermost of these items, each followed by those nested in it."""
        if not marks or not levels:
            return
        outermost = min(mark.depth for mark in marks)
        places = [at for at, mark in enumerate(marks) if mark.depth == outermost]
        outer = [marks[at] for at in places]
        yield from self._items(marks[: places[0]], outer[0].start, levels - 1)
        extents = pairwise([*places, len(marks)])
        for (at, following), item in zip(extents, self._with_bodies(outer, end), strict=True):
            first, last = item.span
            if first < last:
                yield first, last
            # The deeper marks before the next item lie within this item's body, or after its end.
            below = marks[at + 1 : following]
            limit = marks[following].start if following < len(marks) else end
            yield from self._items([m for m in below if m.start < last], last, levels - 1)
            yield from self._items([m for m in below if m.start >= last], limit, levels - 1)

    def _with_bodies(self, marks: Sequence[ListItem], end: int) -> Iterator[ListItem]:
        """Items of one depth, each with its whole body but no later heading or closing line."""
        earlier: list[list[_ItemLine]] = []  # the items so far of the current list
        for mark, following in zip(marks, [*marks[1:], None], strict=True):
            limit = following.start if following else end
            item = _up_to_section(list(_lines(self.text, mark.start, limit)))
            starts_again = following and following.number == 1 and (mark.number or 0) > 1
            if following:
                item = _without_next_heading(item)
            if following and not starts_again:
                earlier.append(item)
            else:  # the list ends here, and a list of one item has only its first line
                item = _without_closing(item, earlier) if earlier else item[:1]
                earlier = []
            last = item[-1].end
            yield mark._replace(span=(min(numbering_end(self.text, mark.start), last), last))


def outermost(spans: Iterable[Span]) -> list[Span]:
    """The spans in order of position, without any that lies inside another."""
    kept: list[Span] = []
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not kept or end > kept[-1][1]:
            kept.append((start, end))
    return kept


def is_heading(line: str) -> bool:
    """Whether a line that stands directly over a step is a title, and not a sentence."""
    words = line.strip().strip("*_")
    return (
        len(words) <= _LONGEST_HEADING
        and not words.endswith(_END_PUNCTUATION)
        and "```" not in words
    )


def _lines(text: str, start: int, end: int) -> Iterator[_ItemLine]:
    previous = start
    for found in _LINE_OR_CODE.finditer(text, start, end):
        line = found[0].rstrip()
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        after_blank = text.count("\n", previous, found.start()) > 1
        previous = found.start() + len(line)
        yield _ItemLine(line.lstrip(), found.start(), previous, indent, after_blank)


def _level(line: _ItemLine) -> int:
    """The level of a Markdown heading; 0 for any other line."""
    return len(hashes[1]) if (hashes := _HASHES.match(line.text)) else 0


def _is_nested(line: _ItemLine, first: _ItemLine) -> bool:
    return line.indent > first.indent + 1 or line.text.startswith("```")


def _is_bullet(line: _ItemLine) -> bool:
    return not _level(line) and numbering_end(line.text) > 0


def _up_to_section(item: list[_ItemLine]) -> list[_ItemLine]:
    """A rule ends an item, and so does a Markdown heading that is not under the item's own."""
    own = _level(item[0]) or 6
    for at, line in enumerate(item[1:], 1):
        if not _is_nested(line, item[0]) and (
            0 < _level(line) <= own or _RULE.fullmatch(line.text)
        ):
            return item[:at]
    return item


def _without_next_heading(item: list[_ItemLine]) -> list[_ItemLine]:
    """Drop a last line such as `**Baking**` or `For the sauce:`, which is about what follows."""
    first, last = item[0], item[-1]
    if len(item) == 1 or _is_nested(last, first) or _is_bullet(last) or not is_heading(last.text):
        return item
    if gives_condition(last.text):
        return item
    # Several words in bold, directly under a step, are more likely its own: `**Use lard**`.
    in_bold = _EMPHASISED.fullmatch(last.text) and (last.after_blank or " " not in last.text)
    marked = in_bold or last.text.rstrip("*_").endswith(":")
    # A bare line is a heading only if it stands apart from a step that is complete without it.
    apart = last.after_blank and item[-2].text.rstrip("*_").endswith(_END_PUNCTUATION)
    return item[:-1] if marked or apart else item


def _without_closing(item: list[_ItemLine], others: Sequence[list[_ItemLine]]) -> list[_ItemLine]:
    """Cut the response's closing words off a list's last item.

    No later item shows where it ends, so it keeps as many paragraphs as the `others` have at most.
    """
    loose = [at for at in range(1, len(item)) if not _belongs(item, at)]
    farewell = next((at for at in loose if _FAREWELL.match(item[at].text)), len(item))
    paragraphs = [at for at in loose if item[at].after_blank and at < farewell]
    allowed = max(
        sum(other[at].after_blank and not _belongs(other, at) for at in range(1, len(other)))
        for other in others
    )
    if all(len(other) > 1 for other in others):  # each is a title over a body
        if farewell < len(item) and not any(is_heading(item[at].text) for at in paragraphs):
            return item[:farewell]
        allowed = max(allowed, paragraphs[:1] == [1])
    return item[: paragraphs[allowed] if allowed < len(paragraphs) else farewell]


def _belongs(item: Sequence[_ItemLine], at: int) -> bool:
    """Whether a line continues the one before: it is nested, a bullet, or follows a colon."""
    line = item[at]
    announced = item[at - 1].text.rstrip("*_").endswith(":")
    return _is_nested(line, item[0]) or _is_bullet(line) or announced


def numbering_end(text: str, start: int = 0) -> int:
    """Where the words begin, past any run of marks such as `### Step 2:` or `- 1.`."""
    numbered = False
    if space := _SPACE.match(text, start):
        start = space.end()
    for _ in range(_MOST_MARKS):
        mark = _MARK.match(text, start)  # which takes the space after it too
        if not mark or (numbered and _FIGURE.match(text, start)):
            break
        numbered = any(map(str.isdigit, mark[0]))
        start = mark.end()
    return start


def without_numbering(text: str) -> str:
    """`**Step 2: Stir** well` becomes `Stir well`; `2 eggs` and `1.5 l` stay as they are."""
    end = numbering_end(text)
    marks, words = text[:end], text[end:].rstrip()
    for emphasis in ("**", "__"):
        if marks.count(emphasis) % 2:
            words = words.replace(emphasis, "", 1)
    return words


class Sentence(NamedTuple):
    """A sentence, and its place in the text."""

    text: str
    start: int
    end: int


def sentences(text: str) -> list[Sentence]:
    """The text's sentences, without their marks. Each has a word, and lies within one line."""
    found = []
    for line in _ANY_LINE.finditer(text):
        if _CODE_FENCE.fullmatch(line[0]):
            continue
        for first, last in pairwise([*_sentence_starts(line[0]), len(line[0])]):
            piece, offset = line[0][first:last], line.start() + first
            start, end = offset + numbering_end(piece), offset + len(piece.rstrip())
            if _WORD.search(text, start, end):
                found.append(Sentence(text[start:end], start, end))
    return found


def _sentence_starts(line: str) -> Iterator[int]:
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


def only_announces(title: str, request: str) -> bool:
    """Whether a title only names its part of the answer, or the subject of the request."""
    return set(map(stem, keywords(title))) <= _known_stems(request) and not gives_condition(title)


def gives_condition(title: str) -> bool:
    """Whether a title has an amount or a negation, and so says something of its own."""
    said = words(_SECTION_NUMBER.sub("", title))
    return any(word in _NEGATING or word[0].isdigit() for word in said)


@lru_cache(maxsize=1)  # every title of a response asks about the same request
def _known_stems(request: str) -> frozenset[str]:
    return frozenset(map(stem, words(f"{_ANNOUNCING} {request}")))
