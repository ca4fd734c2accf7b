"""The bundled samples: as a large model once judged them, and live by the embedded judge."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from itertools import count
from pathlib import Path

import sample_data
from engine.errors import UsageError
from seav_tui.display.wording import RECORDED
from seav_tui.options.importing import ImportOptions
from seav_tui.options.judging import RunOptions, ServiceOptions
from seav_tui.tasks.importing import import_files
from seav_tui.tasks.judging.run import Run, plan_run
from seav_tui.tasks.settings import Settings
from store import Store

FOLDER = Path(sample_data.__file__).parent
SAMPLES = FOLDER / "samples.jsonl"
CORPUS = FOLDER / "corpus"
RECORDING = FOLDER / "recording.jsonl.xz"
"""An export rather than a cache of calls, so that it outlives any change to a prompt."""
DATASET = "demo"
EVALUATORS = ("seav", "m1", "m2", "m3", "m4", "m5", "refusal")
"""The recording's columns."""
LIVE = "live"
"""The column in which the embedded judge answers SEAV."""
LIVE_RUN = RunOptions(where=f"dataset:{DATASET}", evaluators=["seav"], column=LIVE)
LIVE_SETTINGS = Settings(services=ServiceOptions(judge="local", evidence=f"corpus:{CORPUS}"))
"""These replace the user's settings, whatever keys are set."""


class Outdated(UsageError):
    """The database has other samples or columns under the demo's names."""


def import_recording(store: Store) -> None:
    """Add the samples with their recorded verdicts. Raises `Outdated`."""
    with _conflicts_as_outdated(store), store.writing():
        own = {*store.columns.ids(), *EVALUATORS}
        list(import_files(store, ImportOptions(files=(RECORDING,), strict=True)))
        if store.columns.ids().keys() - own:
            raise UsageError("The recording's columns could not have their names.")
    # The caveat is stored with the columns, so that every later report and screen shows it.
    for column_id, column in store.columns.by_id().items():
        if column.name in EVALUATORS and column.settings.judge:
            store.columns.set_caveat(column_id, RECORDED)


@asynccontextmanager
async def plan_live_run(store: Store) -> AsyncIterator[Run]:
    """The run that fills the live column of an imported recording. Raises `Outdated`."""
    async with AsyncExitStack() as stack:
        with _conflicts_as_outdated(store):
            # With a retry, this judge would load its models only to fail the same way again.
            plan = plan_run(store, LIVE_RUN, lambda _: None, settings=LIVE_SETTINGS, retry=False)
            run = await stack.enter_async_context(plan)
        yield run


def was_left_by_a_demo(db: Path) -> bool:
    """Whether it has the demo's columns, and no samples but the demo's."""
    with Store.open(db) as store:
        only_ours = len(store.select(f"dataset:{DATASET}")) == store.samples.count()
        return only_ours and set(EVALUATORS) <= set(store.columns.ids())


def set_aside(db: Path) -> Path:
    """Give the file the first free name of `NAME-1.db`, `NAME-2.db`…, and return that."""
    numbered = (db.with_stem(f"{db.stem}-{number}") for number in count(1))
    return db.rename(next(path for path in numbered if not path.exists()))


@contextmanager
def _conflicts_as_outdated(store: Store) -> Iterator[None]:
    try:
        yield
    except UsageError as conflict:
        raise Outdated(f"{store.path} holds other results. Give the demo a new file.") from conflict
