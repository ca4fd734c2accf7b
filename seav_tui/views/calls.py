"""The exact prompts and raw replies behind a judgment, and what they cost."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from engine.records import Call, CallUse
from seav_tui.display.glyphs import ACCENT, FAILED, MUTED
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import counted, dollars
from seav_tui.views.case import Case, words
from seav_tui.views.findings import passage_blocks
from seav_tui.views.page import GAP, Page, Part, heading, muted

_NO_CALL = "No call was made."


def exchange_pages(case: Case, uses: Sequence[CallUse]) -> tuple[Page, Page]:
    """One page of what these calls sent, and one of what came back."""
    sent, received = Page(title="Exact prompt"), Page(title="Raw reply")
    # Searches come last, since their results can be read in the prompts.
    for use in sorted(uses, key=lambda use: use.call.kind == "search"):
        name = heading(call_name(use))
        sent.add(name, GAP, _prompt(case, use.call))
        received.add(name, _bill(use), GAP, _reply(case, use.call))
    if not uses:
        sent.add(muted(_NO_CALL if case.column.evaluator else "The file holds no prompt."))
    return sent, received


def transcript(case: Case) -> Page:
    """Every call of a judgment in turn, for printing."""
    page = Page()
    for use in case.judgment.calls:
        page.add(heading(call_name(use)), _bill(use))
        page.add(GAP, Text("Sent", ACCENT), _prompt(case, use.call))
        page.add(GAP, Text("Received", ACCENT), _reply(case, use.call))
    return page


def call_name(use: CallUse) -> Text:
    """A call's stage, step and service, and how it failed if it did."""
    step = "" if use.step is None else f" {use.step}"
    kind = " · search" if use.call.kind == "search" else ""
    name = one_line(f"{words(use.stage)}{step}{kind} · {use.call.service}")
    if use.call.failure:
        name.append("  ").append_text(FAILED.named(words(use.call.failure)))
    return name


def total(case: Case) -> Text:
    """What a judgment took: `7 judge calls · 5 searches · 4,210 tokens · $0.003 · 3.1 s`."""
    calls = [use.call for use in case.judgment.calls]
    if not calls:
        return muted(_NO_CALL)
    searches = sum(call.kind == "search" for call in calls)
    tokens = sum(call.usage.input + call.usage.output + call.usage.thinking for call in calls)
    costs = [call.cost for call in calls if call.cost is not None]
    cached = sum(use.cached for use in case.judgment.calls)
    return _figures(
        counted(len(calls) - searches, "judge call"),
        searches and counted(searches, "search", "searches"),
        cached and f"{cached:,} from the cache",
        tokens and counted(tokens, "token"),
        _cost(sum(costs) if len(costs) == len(calls) else None),
        _time(sum(call.seconds for call in calls)) + (" summed" if len(calls) > 1 else ""),
    )


def _bill(use: CallUse) -> Text:
    call, usage = use.call, use.call.usage
    return _figures(
        (usage.input or usage.output) and f"{usage.input:,} tokens in, {usage.output:,} out",
        usage.cached and f"{usage.cached:,} of the input cached",
        usage.thinking and f"{usage.thinking:,} thinking",
        _cost(call.cost),
        _time(call.seconds),
        use.cached and "from the cache",
        call.model_version and f"version {call.model_version}",
    )


def _figures(*parts: object) -> Text:
    """One muted line of the parts that are not zero or missing."""
    return one_line(" · ".join(str(part) for part in parts if part), MUTED)


def _prompt(case: Case, call: Call) -> Text:
    return case.quote("".join(call.prompt))


def _reply(case: Case, call: Call) -> Iterator[Part]:
    if call.reply or not call.passages:
        yield case.quote(call.reply) or muted("Nothing came back.")
    for number, passage in enumerate(call.passages, 1):
        yield passage_blocks(case, number, passage)


def _cost(amount: float | None) -> str:
    return "price unknown" if amount is None else dollars(amount)


def _time(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"
