from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from engine.records import Column, ColumnSettings
from seav_tui.audit.sections import SECTIONS
from tests.factories import add, judgment, record
from tests.seav_tui.render.reports import HOSTILE, report_of


@pytest.fixture
def hostile(store):
    recorded = Column(
        name=HOSTILE, settings=ColumnSettings.from_json({"caveat": HOSTILE, "prompts": 3})
    )
    each = record(dataset=HOSTILE, model=HOSTILE, claimed="success", label="success")
    add(store, replace(each, judgments=((recorded, judgment(1)),)))
    return report_of(store, by="model", sections=SECTIONS, compare=("claimed", HOSTILE))


@pytest.fixture
def page(seav):
    def read(*words):
        result = seav(*(words or ["report"]), "--format", "html")
        assert result.exit_code == 0, result.output
        return BeautifulSoup(result.stdout, "html.parser")

    return read
