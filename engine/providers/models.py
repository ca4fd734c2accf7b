"""What is known of particular models. Each function takes a judge's name, `FAMILY:MODEL`."""

import re

CLAUDE_TEMPERATURE = 1
_GPT = re.compile(r"(?:openai|azure):(?:openai/)?gpt-(\d{1,2})(?:\.(\d+))?", re.IGNORECASE)
_CLAUDE = re.compile(r"claude-(?:([a-z]+)-)?(\d)(?:[-.](\d)(?!\d))?")
# Google has deprecated the setting, so it is the Gemini models that still heed it that are listed.
_GEMINI = re.compile(r"\w+:(.*/)?gemini-", re.IGNORECASE)
_HEEDING = re.compile(r"gemini-([12]\.|3-|3\.1-|3\.5-flash(?!-lite))", re.IGNORECASE)
_LOOPING = re.compile(
    r"(openai|azure):.*(qwen-?3(?!guard)|qwq|deepseek-r1|gemini-(?![12]\.))", re.IGNORECASE
)
# What a router, a cloud or a dated snapshot adds to a model's name.
_AFFIXES = re.compile(
    r"^.*/|^([\w-]+\.)?anthropic\.|([-@](\d{8}|\d{4}-\d\d-\d\d|\d{3}|latest))?(-v\d(:\d)?)?$"
)


def ignores_temperature(judge: str) -> bool:
    """Whether the model accepts a temperature and takes no notice of it."""
    return bool(_GEMINI.match(judge)) and not _HEEDING.search(judge)


def rejects_temperature(judge: str, temperature: float) -> bool:
    """Whether calls would fail: from Opus 4.7 on, Claude takes only its default temperature."""
    claude = None if judge.startswith(("openai:", "azure:")) else _claude(judge)  # routers drop it
    return claude is not None and claude[1] >= (4, 7) and temperature != CLAUDE_TEMPERATURE


def loops_when_greedy(judge: str) -> bool:
    """Whether the model's makers warn that it repeats itself endlessly at temperature 0."""
    return bool(_LOOPING.match(judge))


def gpt_version(judge: str) -> tuple[int, int] | None:
    """(5, 6) for GPT-5.6, and None if the name is not a GPT's."""
    found = _GPT.match(judge)
    return (int(found[1]), int(found[2] or 0)) if found else None


def takes_cache_breakpoint(judge: str) -> bool:
    """Whether it is GPT-5.6 or later. An Azure deployment with a name of its own may be."""
    version = gpt_version(judge)
    return version >= (5, 6) if version else judge.startswith("azure:")


def shortest_cached_prefix(judge: str) -> int | None:
    """The fewest tokens of marked text that the judge's provider caches; None if it caches none."""
    if takes_cache_breakpoint(judge):
        return 1024
    if not (claude := _claude(judge)):
        return None
    line, version = claude
    if version >= (5, 5):
        return 512
    return 1024 if line == "sonnet" else 4096  # the most that any model needs


def is_same_model(judge: str, reported: str) -> bool:
    """Whether the model that a reply names is the one that was asked for, or a snapshot of it."""
    asked, answered = (
        _AFFIXES.sub("", name.lower()).replace(".", "-")
        for name in (judge.partition(":")[2], reported)
    )
    return asked == answered


def _claude(judge: str) -> tuple[str | None, tuple[int, int]] | None:
    """("sonnet", (4, 6)) for Sonnet 4.6, and None if the name is not a Claude's."""
    found = _CLAUDE.search(judge)
    return (found[1], (int(found[2]), int(found[3] or 0))) if found else None
