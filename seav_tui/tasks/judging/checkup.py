"""What `seav doctor` does: tries each thing that a run depends on, and plans a pilot."""

import asyncio
import os
import shutil
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from engine.asking.inquiry import JudgeSetup
from engine.errors import NoVerdict, SeavError, ServiceUnusable, StorageError
from engine.evaluators import build_evaluators
from engine.evaluators.guards import guard_for
from engine.providers import embedded
from engine.providers.evidence.corpus import Corpus
from engine.records import Sample
from seav_tui.display.wording import EMBEDDED
from seav_tui.options.importing import ImportOptions
from seav_tui.options.judging import RunOptions, ServiceOptions
from seav_tui.options.remedies import CannotRun, RemedyToFillIn
from seav_tui.tasks.demo import SAMPLES
from seav_tui.tasks.importing import import_files
from seav_tui.tasks.judging.run import Run, plan_run
from seav_tui.tasks.judging.services import Services, keys_set
from store import Store

PROBE = Sample(intent="How do I boil an egg?", response="Simmer the egg in water for ten minutes.")


class Finding(NamedTuple):
    """What became of trying one thing. An `exit_code` of 0 means that it is no obstacle."""

    subject: str
    message: str
    exit_code: int = 0
    cannot_run: CannotRun | None = None
    """The error, if it has remedies."""


async def check_up(options: ServiceOptions, db: Path) -> list[Finding]:
    """The findings about the keys, the judge, the evidence and the database, in that order."""
    keys = keys_set()
    # The calls go to a database in memory: a cached answer would prove nothing.
    with Store.open(None) as scratch:
        async with Services(options) as services:
            return [
                Finding("keys", f"Set: {', '.join(keys)}." if keys else "None is set."),
                await _finding("judge", _try_judge(services, scratch)),
                await _finding("evidence", _try_evidence(services, scratch)),
                await _finding("database", _try_database(db)),
            ]


def plan_pilot(options: RunOptions, db: Path) -> tuple[Run, bool]:
    """Forecast a small run that would work, and say whether it is of the user's own samples.

    If the database has none, it is of the bundled samples. The run itself cannot be executed.
    """
    with Store.open(db if db.exists() else None) as store:
        if store.samples.count():
            return asyncio.run(_plan_with_remedies(store, options)), True
    with Store.open(None) as store:
        list(import_files(store, ImportOptions(files=[SAMPLES])))
        return asyncio.run(_plan_with_remedies(store, options)), False


async def _plan_with_remedies(store: Store, options: RunOptions) -> Run:
    """While the options cannot work, take the first remedy that needs no filling in."""
    changed: set[str] = set()
    while True:
        try:
            async with plan_run(store, options, lambda _: None) as run:
                return run
        except CannotRun as error:
            ready = (x.changes for x in error.remedies if not isinstance(x, RemedyToFillIn))
            changes = next(filter(None, ready), {})
            if changed.issuperset(changes):  # there is none, or it has been tried
                raise
            changed.update(changes)
            options = replace(options, **changes)


async def _finding(subject: str, attempt: Awaitable[str]) -> Finding:
    try:
        return Finding(subject, await attempt)
    except CannotRun as error:
        return Finding(subject, error.problem, error.exit_code, error)
    except SeavError as error:
        return Finding(subject, str(error), error.exit_code)
    except NoVerdict as failure:
        return Finding(subject, f"{failure.cause}: {failure}", ServiceUnusable.exit_code)


async def _try_judge(services: Services, scratch: Store) -> str:
    if unused := services.unused_keys():  # trying the embedded judge would download its models
        problem = "None is chosen, and no key is used unasked."
        exit_code = 0 if embedded.available() else ServiceUnusable.exit_code
        raise CannotRun(problem, *unused, exit_code=exit_code)
    judge = services.judge()
    await services.check([judge])
    if judge.identity.spec == EMBEDDED:
        return "The embedded judge is ready. It answers SEAV alone."
    (evaluator,) = build_evaluators([guard_for(judge.identity.spec) or "m1"], {})
    inquiry = services.gateway(scratch.calls).inquiry(JudgeSetup(judge=judge))
    await evaluator.assess(PROBE, PROBE.response, inquiry)
    call = inquiry.calls[-1].call
    if call.usage.full_price:
        raise ServiceUnusable(f"{call.service} answered at the full price, not on the flex tier.")
    tier = " on the flex tier" if judge.identity.flex else ""
    price = " Its price is unknown." if call.cost is None else ""
    return f"{call.service} answered{tier} in {call.seconds:.1f} s.{price}"


async def _try_evidence(services: Services, scratch: Store) -> str:
    spec = None
    with suppress(SeavError):  # the default depends on the judge, whose fault is reported already
        spec = services.evidence_spec
    if spec is None:
        return "None is chosen yet. SEAV, Judge+search and JADES+facts need it."
    if (source := services.evidence) is None:
        if not services.unused_keys() and services.judge_spec.strip() == EMBEDDED:
            raise services.embedded_without_evidence()
        return "none: the judge goes by its own knowledge."
    await source.check()
    inquiry = services.gateway(scratch.calls).inquiry(JudgeSetup(evidence=source))
    passages = await inquiry.search("boil an egg", stage="doctor", limit=1)
    said = [f"{source.identity.spec} answered, with {'a passage' if passages else 'no match'}."]
    if isinstance(source, Corpus):
        said += [source.inventory.read_sentence(), *source.inventory.unread_sentences()]
    return "\n".join(said)


async def _try_database(path: Path) -> str:
    if not os.access(path.parent, os.W_OK):
        raise StorageError(f"Cannot write in {path.parent}. Name another place with --db.")
    free = f"{shutil.disk_usage(path.parent).free / 1e9:,.1f} GB free"
    if not os.access(path, os.F_OK):
        return f"{path} will be created; {free}."
    with Store.open(path) as store, store.writing():
        (verdict,) = store.db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise StorageError(f"{path} is damaged ({verdict}). Try `sqlite3 {path} .recover`.")
        return f"{path} is sound, with {store.samples.count():,} samples; {free}."
