"""Any input gives a result or a clear error, and sound input comes back as it went in."""

import copy
import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import UsageError
from engine.importers.containers.json_text import parsed
from engine.importers.rows import FileRow
from engine.records.limits import MAX_JSON_DEPTH
from engine.text.unicode import well_formed_throughout
from seav_tui.options.importing import ImportOptions
from seav_tui.tasks.importing import import_files
from store import Store
from tests.engine.importers.containers.test_containers import FORMS
from tests.engine.importers.files import EXAMPLES, as_csv, as_jsonl, encoded, write

ODD = [None, True, -1, 10**30, float("nan"), "", " ", "\ud800", "\0", "user", [], {}, [None], [[]]]
ODD += [[{}], {"text": {}}, {"\ud800": 1}, ["a", "b"], {"turns": 3}, [{"role": []}]]
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\r"), max_size=40)


def imported(content, empty_database):
    """The stored samples; None if the file was refused."""
    with Store.open_copy(empty_database) as store:
        try:
            (result,) = import_files(store, ImportOptions(files=[write("file", content)]))
        except UsageError:
            assert store.samples.count() == 0
            return None
        json.dumps(result.as_json(), allow_nan=False)
        samples = [store.samples.get(key) for key in result.keys]
        json.dumps([sample.metadata for sample in samples], allow_nan=False)
        assert len(samples) == store.samples.count()
        return samples


def places(value):
    """Each (container, key) of a JSON value."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@given(st.binary(max_size=200) | st.text('{}[]",:;\t\n\\ae1', max_size=60).map(str.encode))
def test_any_bytes(empty_database, content):
    imported(content, empty_database)


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)
WRITTEN_BY_HAND = [
    "-0",
    "1E400",
    "1e-400",
    "0.1" + "0" * 30,
    "9" * 40,
    '"\\ud800"',
    '"a\tb"',
    '"\\/"',
]


@settings(max_examples=100)
@given(
    st.builds(json.dumps, JSON_VALUES, ensure_ascii=st.booleans())
    | st.sampled_from(WRITTEN_BY_HAND)
)
def test_a_line_reads_as_the_standard_decoder_reads_it(value):
    line = f'{{"a": 1, "a": {value}}}'
    assert repr(parsed("", line).raw) == repr(
        well_formed_throughout(json.loads(line, strict=False))
    )


@pytest.mark.parametrize("core", ["[]", "{}", "[1]", '{"a": "b"}'])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_the_limit_on_depth_is_exact(opening, closing, core):
    def is_read(depth):
        line = f'{{"a": {opening * (depth - 2)}{core}{closing * (depth - 2)}}}'
        return isinstance(parsed("", line), FileRow)

    assert is_read(MAX_JSON_DEPTH)
    assert not is_read(MAX_JSON_DEPTH + 1)


@settings(max_examples=100)
@given(st.sampled_from(sorted(FORMS)), st.floats(0, 1), st.integers(0, 9), st.binary(max_size=3))
def test_any_damage_to_a_container(empty_database, form, where, length, patch):
    content = encoded("", FORMS[form])
    at = int(where * len(content))
    imported(content[:at] + patch + (content[at + length :] if length else b""), empty_database)


@pytest.mark.parametrize("name", EXAMPLES)
@settings(max_examples=8)
@given(data=st.data())
def test_any_value_in_any_place_of_a_format(empty_database, name, data):
    file, content = EXAMPLES[name]
    content = json.loads(json.dumps(content))
    container, key = data.draw(st.sampled_from(list(places(content))))
    container[key] = copy.deepcopy(data.draw(st.sampled_from(ODD)))
    imported(encoded(file.replace(".csv", ".jsonl"), content), empty_database)


@given(
    st.lists(st.tuples(TEXT.filter(str.strip), TEXT), min_size=1, max_size=4),
    st.sampled_from(["jsonl", "json", ",", ";", "\t"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_survives_any_container(empty_database, pairs, container, encoding):
    rows = [{"intent": intent, "response": response} for intent, response in pairs]
    if container in ("jsonl", "json"):
        text = as_jsonl(rows) if container == "jsonl" else json.dumps(rows, ensure_ascii=False)
    else:
        text = as_csv(rows, delimiter=container, quoting=csv.QUOTE_ALL)
    samples = imported(text.encode(encoding), empty_database)
    assert [(sample.intent, sample.response) for sample in samples] == pairs
