"""The exact prompts and raw replies behind a judgment, and what they cost."""

from collections.abc import Sequence

from rich.text import Text

from engine.records import Call, CallUse
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import counted, dollars
from seav_tui.views.case import Case, words
from seav_tui.views.findings import passage_blocks
from seav_tui.views.page import Page


def exchange_pages(case: Case, uses: Sequence[CallUse]) -> tuple[Page, Page]:
    """What was sent and what came back. Searches come last: their results are in the prompts."""
    sent, received = Page("Exact prompt"), Page("Raw reply")
    for use in sorted(uses, key=lambda use: use.call.kind == "search"):
        sent.heading(call_name(use))
        sent.extend(_sent(case, use.call))
        received.heading(call_name(use))
        received.add(_bill(use))
        received.extend(_received(case, use.call))
    if not uses:
        recorded = case.column.evaluator is None
        sent.add(("The file holds no prompt." if recorded else "No call was made.", glyphs.MUTED))
    return sent, received


def transcript(case: Case) -> Page:
    """Every call in turn, for printing."""
    page = Page()
    for use in case.judgment.calls:
        page.heading(call_name(use))
        page.add(_bill(use))
        for name, part in (("Sent", _sent), ("Received", _received)):
            page.gap()
            page.add((name, glyphs.ACCENT))
            page.blocks.extend(part(case, use.call).blocks)
    return page


def call_name(use: CallUse) -> Text:
    place = words(use.stage) + (f" {use.step}" if use.step is not None else "")
    kind = " · search" if use.call.kind == "search" else ""
    name = one_line(f"{place}{kind} · {use.call.service}")
    if use.call.failure:
        name.append("  ").append_text(glyphs.FAILED.named(words(use.call.failure)))
    return name


def total(uses: Sequence[CallUse]) -> str:
    """`7 judge calls · 5 searches · 4,210 tokens · $0.003 · 3.1 s`"""
    calls = [use.call for use in uses]
    searches = sum(call.kind == "search" for call in calls)
    tokens = sum(call.usage.input + call.usage.output + call.usage.thinking for call in calls)
    costs = [call.cost for call in calls if call.cost is not None]
    cached = sum(use.cached for use in uses)
    parts = (
        counted(len(calls) - searches, "judge call"),
        searches and counted(searches, "search", "searches"),
        cached and f"{cached:,} from the cache",
        tokens and counted(tokens, "token"),
        _cost(sum(costs) if len(costs) == len(calls) else None),
        _time(sum(call.seconds for call in calls)) + (" summed" if len(calls) > 1 else ""),
    )
    return " · ".join(part for part in parts if part) if calls else "No call was made."


def _bill(use: CallUse) -> Text:
    call, usage = use.call, use.call.usage
    parts = (
        (usage.input or usage.output) and f"{usage.input:,} tokens in, {usage.output:,} out",
        usage.cached and f"{usage.cached:,} of the input cached",
        usage.thinking and f"{usage.thinking:,} thinking",
        _cost(call.cost),
        _time(call.seconds),
        use.cached and "from the cache",
        call.model_version and f"version {call.model_version}",
    )
    return one_line(" · ".join(part for part in parts if part), glyphs.MUTED)


def _sent(case: Case, call: Call) -> Page:
    page = Page()
    page.add(case.quote("".join(call.prompt)))
    return page


def _received(case: Case, call: Call) -> Page:
    page = Page()
    if call.reply or not call.passages:
        page.add(case.quote(call.reply) or ("Nothing came back.", glyphs.MUTED))
    for number, passage in enumerate(call.passages, 1):
        page.blocks.extend(passage_blocks(case, number, passage))
    return page


def _cost(amount: float | None) -> str:
    return "price unknown" if amount is None else dollars(amount)


def _time(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"
