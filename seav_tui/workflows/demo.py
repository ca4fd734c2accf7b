"""The bundled samples, judged by the embedded judge or by a recording of it."""

from __future__ import annotations

from pathlib import Path

import sample_data
from engine.asking.services import Connection, Judge
from engine.errors import UsageError
from engine.providers.judges import local
from engine.providers.judges.recorded import RecordedJudge
from seav_tui.workflows.importing import ImportOptions, import_files
from seav_tui.workflows.judging.choices import ColumnChoices, ServiceChoices
from seav_tui.workflows.judging.run import Run
from seav_tui.workflows.judging.services import Services
from seav_tui.workflows.settings import Settings
from store import Store

FOLDER = Path(sample_data.__file__).parent
RECORDING = FOLDER / "recorded_calls.jsonl"
COLUMNS = ColumnChoices(evaluators=("paper", "refusal"))


class Outdated(UsageError):
    """The database has other samples or columns under the demo's names."""


def demo_judge(*, recorded: bool) -> Judge:
    judge = local.LocalJudge(Connection())
    if not recorded:
        return judge
    with RECORDING.open(encoding="utf-8") as lines:
        return RecordedJudge(judge.identity, lines)


def demo_services(judge: Judge) -> Services:
    """Heeds no key, variable or settings file."""
    settings = Settings(judge="local", evidence=f"corpus:{FOLDER / 'corpus'}")
    services = Services(ServiceChoices(), settings=settings)
    services.use_judge("local", judge)
    return services


def demo_run(store: Store, services: Services) -> Run:
    try:
        options = ImportOptions(name="demo", strict=True)
        (imported,) = import_files(store, [FOLDER / "samples.jsonl"], options)
        # This judge would only fail the same way again, after loading its models.
        return Run(store, imported.keys, COLUMNS, services, retry=False)
    except UsageError as conflict:
        raise Outdated(f"{store.path} holds other results. Give the demo a new file.") from conflict
