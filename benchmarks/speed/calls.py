"""How many calls a judgment costs, and what the shortcuts and prompt caching save."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import workload
from benchmarks.speed.figures import Figure
from benchmarks.speed.processes import ROOT, SEAV, service, timed
from engine.asking.services import Identity
from engine.records import Usage
from engine.running.prices import Prices
from tests.loopback.wire import tokens

SAMPLE_DATA = ROOT / "sample_data"
VARIANTS = {
    "no_early_exit": ("--option", "early_exit=false"),
    "default": (),
    "cascade": ("--option", "cascade=refusal"),
}
COMPARISONS = (
    ("Early exit", "default", "no_early_exit"),
    ("The cascade from the refusal strings", "cascade", "default"),
)
CACHING_JUDGES = {  # each with the most that it should pay, as a share of the uncached bill
    "anthropic:claude-sonnet-5-5": 0.8,
    "anthropic:claude-sonnet-4-6": None,
    "openai:gpt-6.1-sol": None,
}
THINKING_TOKENS = 250  # a call, as the forecast assumes


def counts(folder: Path, scale: float) -> Iterator[Figure]:
    with service() as judge:

        def cost(name: str, rows: Iterable[workload.Row]) -> tuple[int, int]:
            samples = workload.write(folder / f"{name}.jsonl", rows)
            judge.run("openai", folder / f"{name}.db", samples, "--evaluators", "seav")
            return judge.take_counts()

        one, _ = cost("one", workload.procedures(1))
        three, _ = cost("three", [workload.procedure(0, (1, 2, 3))])
        group, _ = cost("group", workload.group(0))
        refusal = cost("refusal", [workload.procedure(0) | {"response": workload.REFUSAL}])
    yield Figure("A sequential sample of five steps", one, "calls", at_most=5)
    yield Figure("… of three steps", three, "calls", at_most=5)
    # A reordering repeats only the extraction and the last stage.
    yield Figure("An a/b/c group of five steps", group, "calls", at_most=one + 2 * 2)
    yield Figure("A clear refusal", refusal[0], "calls", at_most=1)
    yield Figure("… and its searches", refusal[1], at_most=0)


class _Bill(NamedTuple):
    calls: int
    searches: int
    tokens: int
    verdicts: list[str]


def savings(folder: Path, scale: float) -> Iterator[Figure]:
    """SEAV on the bundled samples, judged by the embedded judge against the bundled corpus."""
    db = folder / "seav.db"
    flags = (
        "--evaluators",
        "seav",
        "--judge",
        "local",
        "--evidence",
        f"corpus:{SAMPLE_DATA}/corpus",
    )
    part = ("--sample", 12) if scale < 1 else ()
    for name, options in VARIANTS.items():
        run = (SEAV, "run", SAMPLE_DATA / "samples.jsonl", "--db", db, "--as", name)
        timed(*run, *flags, *options, *part, folder=folder, may_be_incomplete=True)
    for shortcut, with_it, without in COMPARISONS:
        after, before = _bill(db, with_it), _bill(db, without)
        what = f"{shortcut}, on {len(after.verdicts)} bundled samples"
        yield Figure(what, after.calls, "calls", ("without", before.calls))
        yield Figure("… its searches", after.searches, "", ("without", before.searches))
        yield Figure("… its tokens, estimated", after.tokens, "", ("without", before.tokens))
        pairs = zip(after.verdicts, before.verdicts, strict=True)
        yield Figure("… verdicts that it changes", sum(one != other for one, other in pairs))


def _bill(db: Path, name: str) -> _Bill:
    """What a column would cost by itself: each distinct call of its traces, cached or not."""
    from store import Store

    with Store.open(db) as store:
        judgments = [
            judgment
            for record in store.records(store.select(), detail=False)
            for column, judgment in record.judgments
            if column.name == name
        ]
    made = {use.call.key: use.call for judgment in judgments for use in judgment.calls}
    asked = [call for call in made.values() if call.kind == "judge"]
    # The embedded judge reads no prompt, so count the text that a hosted judge would be sent.
    text = sum(tokens("".join(call.prompt) + call.reply) for call in asked)
    return _Bill(len(asked), len(made) - len(asked), text, [each.verdict for each in judgments])


def prompt_caching(folder: Path, scale: float) -> Iterator[Figure]:
    """The default evaluators on the bundled samples, at list prices for the usage reported."""
    part = ("--sample", 12) if scale < 1 else ()
    for number, (spec, target) in enumerate(CACHING_JUDGES.items()):
        db = folder / f"{number}.db"
        with service(latency=0.5) as judge:  # calls that overlap cannot share a write
            judge.run(spec, db, SAMPLE_DATA / "samples.jsonl", *part, may_be_incomplete=True)
        with closing(sqlite3.connect(db)) as connection:
            calls, paid, sent, read, output = connection.execute(
                """SELECT count(*), sum(cost), sum(input_tokens), sum(cached_tokens),
                    sum(output_tokens) FROM calls WHERE kind = 'judge'"""
            ).fetchone()
        uncached, thinking = (
            Prices().cost(Identity(spec=spec, endpoint=judge.url), usage, calls=calls) or 0
            for usage in (Usage(input=sent, output=output), Usage(thinking=calls * THINKING_TOKENS))
        )
        what = f"The bill of {spec} for {calls} calls"
        yield Figure(what, paid, "USD", ("uncached", uncached), at_most=target)
        yield Figure(
            f"… with {THINKING_TOKENS} tokens of thinking a call",
            paid + thinking,
            "USD",
            ("uncached", uncached + thinking),
            at_most=target,
        )
        yield Figure("… its input that was read from the cache", 100 * read / sent, "%")
