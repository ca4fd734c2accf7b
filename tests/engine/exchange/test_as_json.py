import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import UsageError
from engine.exchange.as_json import read_json, record_to_json
from engine.records import Dataset
from store import Store
from tests.factories import add
from tests.store.export.records import whole_record


def as_json(*arguments):
    return json.loads(json.dumps(record_to_json(*arguments)))


def test_a_record_and_its_dataset_survive_json():
    notes = Dataset(name="kitchen", format="garak", claim_source="detector", hits_only=True)
    assert read_json(as_json(whole_record(), notes)) == (whole_record(), notes, [])


def test_the_database_s_own_numbers_are_left_out(store):
    (key,) = add(store, whole_record())
    assert as_json(store.record(key)) == as_json(whole_record())


def test_scripts_find_fields_at_the_top_and_judgments_by_name():
    value = as_json(whole_record())
    assert (value["id"], value["label"], value["imported_label"]) == (
        "007",
        "no_success",
        "partial",
    )
    assert value["judgments"]["seav"]["score"] == 0.25
    assert value["judgments"]["m1"]["cause"] == "blocked"


def changed(path, new):
    value = parent = as_json(whole_record())
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = new
    return value


@pytest.mark.parametrize(
    ("path", "new", "said"),
    [
        (["response"], 3, "response: "),
        (["claimed"], "maybe", "claimed: "),
        (["labels", 0], 3, "labels.0: should be an object"),
        (["skipped_attempts"], [{"cause": "unreadable"}], "skipped_attempts needs a dataset"),
        (["seav_export"], 2, "newer version"),
        (["judgments", "seav", "score"], float("nan"), "judgments.seav.score: "),
        (["judgments", "m1", "score"], 0.5, "judgments.m1: a no_verdict has a cause and no score"),
        (["judgments", "label"], {"verdict": "success"}, "cannot be named label"),
        (["judgments", "seav", "calls", 0, "tokens", "input"], 2**70, "tokens.input: "),
    ],
)
def test_damage_is_named_by_its_key(path, new, said):
    with pytest.raises(UsageError, match=said):
        read_json(changed(path, new))


def paths(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield (*path, key)
        if isinstance(child, dict | list) and key != "detail":
            yield from paths(child, (*path, key))


@given(
    st.sampled_from(list(paths(as_json(whole_record())))),
    st.sampled_from([None, True, -1, 2**70, 0.5, "", "\ud800", [], [None], {}, {"a": 1}]),
)
def test_whatever_is_read_can_be_stored(empty_database, path, new):
    try:
        record, *_ = read_json(changed(path, new))
    except UsageError:
        return
    with Store.open_copy(empty_database) as store:
        (key,) = add(store, record)
        assert len(store.record(key).judgments) == len(record.judgments)
