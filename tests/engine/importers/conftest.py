import json
from pathlib import Path

import pytest

from seav_tui.options.importing import ImportOptions
from seav_tui.tasks.importing import import_files
from store import Store
from tests.engine.importers.files import EXAMPLES, write


class Imported:
    """One file's result, with its records as the store gives them back."""

    def __init__(self, store, result):
        self.result = result
        self.records = list(store.records(result.keys))
        self.samples = [record.sample for record in self.records]
        self.notes = " ".join(result.notes)
        self.skipped = [f"{skip.where}: {skip.why}" for skip in result.skipped]
        self.dataset = next(
            (d for d in store.samples.datasets() if d.name in result.datasets), None
        )

    def field(self, name):
        return [getattr(sample, name) for sample in self.samples]

    def judgments(self, column):
        return [
            next((judgment for each, judgment in record.judgments if each.name == column), None)
            for record in self.records
        ]

    def verdicts(self, column):
        return [judgment and judgment.verdict for judgment in self.judgments(column)]


@pytest.fixture
def memory(empty_database):
    with Store.open_copy(empty_database) as store:
        yield store


@pytest.fixture
def load(memory):
    """Write a file and import it: `load("run.jsonl", [{...}], strict=True).samples`."""

    def run(name, content=None, /, **options):
        path = Path(name) if content is None else write(name, content)
        (result,) = import_files(memory, ImportOptions(files=[path], **options))
        json.dumps(result.as_json(), allow_nan=False)
        return Imported(memory, result)

    return run


@pytest.fixture
def example(load):
    """Import the example of a format, by the format's name."""
    return lambda name, **options: load(*EXAMPLES[name], **options)
