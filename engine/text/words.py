"""The words of a text, in any script, and approximate counts of its tokens."""

import re
import unicodedata
from functools import lru_cache
from itertools import islice

STOP_WORDS = frozenset(
    """
    a about above after again against all also am an and another any are aren as at be because been
    before being below between both but by can cannot could couldn did didn do does doesn doing don
    down during each either else etc few for from further had has have having he her here hers him
    his how i if in into is isn it its itself just let ll may me might more most must my no nor not
    now of off on once only onto or other our ours out over own per please re same shall she should
    shouldn so some such than that the their theirs them then there these they this those through
    to too under until up upon us ve very via was wasn we were what when where whether which while
    who whom why will with within without won would wouldn you your yours yourself s t d m
    """.split()  # noqa: SIM905
)

UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003134f]+"
)
"""A run in a script that puts no space between words: Chinese, Japanese, Thai and their like."""

# A common word is one token, figures go in threes, and other scripts cost about one a character.
_TOKEN = re.compile(r"['’]?[A-Za-z]{1,10}|[0-9]{1,3}|[\u00c0-\u06ff]{1,2}|[!-/:-@\[-`{-~]{1,3}|\S")
_EXCERPT_LENGTH = 70


class _Separators(dict[int, int]):
    """Maps all but letters, digits and marks to a space. `\\w` would split words at vowel signs."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LNM" else ord(" ")
        return self[code]


_SEPARATORS = _Separators()


def one_line(text: str) -> str:
    """The text with each run of white space made one space."""
    return " ".join(text.split())


def excerpt(text: str) -> str:
    """The start of a text without its Markdown, to quote within a sentence."""
    line = one_line(re.sub(r"\*\*|`", "", text[: 4 * _EXCERPT_LENGTH]))
    if len(line) <= _EXCERPT_LENGTH:
        return line.rstrip(".:;,。")
    cut = line[:_EXCERPT_LENGTH]
    return (cut.rpartition(" ")[0] or cut).rstrip(".:;,") + "…"


def words(text: str) -> list[str]:
    """Every word, in lower case. A run in an unspaced script counts as one."""
    plain = unicodedata.normalize("NFKC", text).lower().translate(_SEPARATORS)
    return UNSPACED.sub(r" \g<0> ", plain).split()


def keywords(text: str, limit: int | None = None) -> list[str]:
    """The text's first `limit` distinct words that are not stop words, in lower case."""
    return list(dict.fromkeys(word for word in words(text) if word not in STOP_WORDS))[:limit]


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    """What an English word shares with its other forms: `boil` for `boiling` and `boils`."""
    import snowballstemmer  # slow to load, and most commands never stem

    # A stemmer keeps the word in hand, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def first_tokens(text: str, count: int) -> str:
    """The text up to about `count` tokens; all of it if it has no more."""
    beyond = next(islice(_TOKEN.finditer(text), count, None), None)
    return text[: beyond.start()].rstrip() if beyond else text
