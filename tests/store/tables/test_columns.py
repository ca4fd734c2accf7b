from dataclasses import replace

import pytest

from engine.records import (
    Column,
    ColumnSettings,
    Record,
)
from store.tables.columns import ColumnConflict
from tests.factories import add, judgment, sample


def test_a_column_with_verdicts_keeps_its_settings(store):
    first = Column(name="seav", evaluator="seav", settings=ColumnSettings(judge="local"))
    other = replace(first, settings=ColumnSettings(judge="gemini:x", options={"scoring": "likert"}))
    store.columns.add(other)
    add(store, Record(sample(), (), ((first, judgment(1)),)))
    with pytest.raises(ColumnConflict) as conflict:
        store.columns.add(other)
    assert "judge was local, and is now gemini:x; options.scoring was unset" in str(conflict.value)
