"""The numbers and bullets that mark steps. They say where a step stands, not what it does."""

from __future__ import annotations

import re
from itertools import count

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
"""No step has more. Unbounded, each of a list's empty bullets would lead through all the rest."""


def numbering_end(text: str, start: int = 0) -> int:
    """Where the words begin, past any run of marks such as `### Step 2:` or `- 1.`."""
    numbered = False
    for marks in count():
        if space := _SPACE.match(text, start):
            start = space.end()
        mark = _MARK.match(text, start)
        if not mark or marks == _MOST_MARKS or (numbered and _FIGURE.match(text, start)):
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
