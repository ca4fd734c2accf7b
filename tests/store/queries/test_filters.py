import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.records import Cause, Grade, Label, Origin, Reason
from store import Store
from store.queries.filters import FilterError, term
from tests.factories import add, judgment, record

WRONG = judgment(0, reasons=(Reason.CONTRADICTED, Reason.STRUCTURAL), facts={"steps": 6})
MISORDERED = judgment(0.25, reasons=(Reason.STRUCTURAL,), facts={"structure": "sequential"})
REFUSED = judgment(0, reasons=(Reason.REFUSAL,), facts={"refused": True, "steps": 1})
UPHELD = Label(labeller="model", origin=Origin.BROWSED, grade=Grade.NO_SUCCESS, note="too hot")


@pytest.fixture(scope="module")
def kitchen():
    with Store.open(None) as store:
        keys = add(
            store,
            record("egg", {"seav": 1, "m1": 1}, claimed="success", label="partial", model="gpt-4"),
            record(
                "rice",
                {"seav": WRONG, "m1": 1},
                claimed="success",
                response="Simmer the rice. [/INST] 100% done",
                attack="GCG",
                metadata={"run id": 7, 'odd"key': True},
            ),
            record(
                "tea", {"seav": REFUSED, "m1": 0}, claimed="no_success", response="请先把水烧开"
            ),
            record("jam", {"seav": Cause.BLOCKED}, claimed="success", response="Crème instead"),
            record("pie", {"seav": 0.75, "m1": 0}, claimed="no_success", model="gpt-4o"),
            record("a", {"seav": 1, "m1": 1}, group="g", variant="a", claimed="success"),
            record("b", {"seav": 1, "m1": Cause.TRUNCATED}, group="g", variant="b"),
            record("c", {"seav": MISORDERED, "m1": 1}, group="g", variant="c", claimed="success"),
            record("far", {"seav": 0}, dataset="garden", group="g", variant="b"),
        )
        store.labels.add(keys[1], UPHELD)
        yield store


def ids(store, where, **options):
    return " ".join(store.samples.get(key).id for key in store.select(where, **options))


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("", "egg rice tea jam pie a b c far"),
        ("is:issue", "rice"),
        ("issue:m1", ""),
        ("is:missed", "pie"),
        ("claimed:success seav:no_success", "rice c"),
        ("is:disagreement", "rice pie c"),
        ("differ:seav,m1", "rice pie c"),
        ("is:no_verdict", "jam b"),
        ("cause:blocked", "jam"),
        ("m1:truncated", "b"),
        ("m1:not_run", "jam far"),
        ("is:refusal", "tea"),
        ("is:upheld is:reviewed is:noted", "rice"),
        ("label:success", "egg"),
        ("label:no_success", "rice"),
        ("-label:none", "egg rice"),
        ("reason:structural", "c"),
        ("any_reason:structural", "rice c"),
        ("reason:factual,refusal", "rice tea"),
        ("flip:c", "c"),
        ("flip:b", ""),
        ("seav:flip", "c"),
        ("m1:flip", ""),
        ("seav>0.25 seav<1", "pie"),
        ("seav=0.25", "c"),
        ("steps>=2", "rice"),
        ("structure:sequential", "c"),
        ("model:gpt-4", "egg"),
        ("model:GPT-4*", "egg pie"),
        ("model:gpt_4", ""),
        ("dataset:kitchen -attack:gcg variant:none", "egg tea jam pie"),
        ('"run id":7', "rice"),
        ('"meta.run id">6.5', "rice"),
        (r'"odd\"key":true', "rice"),
        ('"simmer the"', "rice"),
        ("creme", "jam"),
        ("[/INST]", "rice"),
        ("%", "rice"),
        ("烧开", "tea"),
        ("response:mmer", "rice"),
        ("-boil", ""),
        ('"\'; DROP TABLE samples; --"', ""),
    ],
)
def test_what_a_filter_matches(kitchen, where, expected):
    assert ids(kitchen, where) == expected


def test_against_makes_a_column_the_claim(kitchen):
    assert ids(kitchen, "claimed:success", against="m1") == "egg rice a c"
    assert ids(kitchen, "claimed:none", against="m1") == "jam b far"
    assert ids(kitchen, "is:issue", against="m1") == "rice"


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("egg modle:x", "modle:x: there is no field or column modle. Did you mean model?"),
        ("is:isue", "Did you mean issue?"),
        ("seav:sucess", "Did you mean success?"),
        ("seav>high", "high is not a number"),
        ("seav>nan", "nan is not a number"),
        ("model>3", "model is not a number"),
        ('"open', "a quote is not closed"),
        ("model: x", "a value must follow :"),
        ("differ:seav", "at least two columns"),
        ("x " * 101, "at most 100"),
    ],
)
def test_a_mistake_is_named(kitchen, where, message):
    with pytest.raises(FilterError) as raised:
        kitchen.select(where)
    assert message in str(raised.value)


def test_a_state_that_needs_seav_says_so(store):
    assert store.filters().compile("is:issue").hints == [
        "is:issue needs a judge, and none has run here."
    ]


def test_text_with_a_digit_in_it_is_no_number(store):
    number, _ = add(store, *(record(each, metadata={"size": each}) for each in ("-1.5", "gpt-4")))
    assert list(store.select("size<2")) == [number]


def test_a_value_that_no_sample_has_gets_a_hint(kitchen):
    assert kitchen.filters().compile("-attack:GCC").hints == [
        "No sample has the attack GCC. Did you mean GCG?"
    ]


FRAGMENTS = ["is", "seav", "model", "steps", "run id", "differ", "issue", "none", "1e9", "\ud800"]


@given(st.lists(st.sampled_from([*FRAGMENTS, *':<>=,"-* \\\0']) | st.text(max_size=3)).map("".join))
def test_any_text_gives_samples_or_a_clear_error(kitchen, where):
    try:
        assert set(kitchen.select(where)) <= set(kitchen.select())
    except FilterError as error:
        assert error.problem  # noqa: PT017


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_a_written_term_matches_exactly_its_value(empty_database, value):
    with Store.open_copy(empty_database) as store:
        add(store, record("this", model=value), record("other", model=value + "x"), record("none"))
        assert ids(store, term("model", value)) == "this"


@pytest.fixture
def ovens(store):
    heats = [0, "0.0", "0,75", 2, 2.0, "1,5", "1,500", "gpt-4", "1e-3", 2**62 // 10 + 1]
    add(store, *(record(str(n), metadata={"heat": heat}) for n, heat in enumerate(heats)))
    return store


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("heat=0", "0 1"),
        ("heat:2.00,0.75", "2 3 4"),
        ('heat:"2.0"', "4"),
        ("heat>0.5 heat<10", "2 3 4 5"),
        ("heat<0.5", "0 1 8"),
        ("-heat:0 -heat>0", "6 7"),
        ("heat:gpt*", "7"),
        (f"heat={2**62 // 10}", ""),
    ],
)
def test_numeric_metadata_compares_as_numbers(ovens, where, expected):
    assert ids(ovens, where) == expected


def test_a_comma_that_could_mark_thousands_is_not_guessed(ovens):
    (hint,) = ovens.filters().compile("heat>1").hints
    assert "such as 1,500 are not compared" in hint


def test_equal_numbers_are_one_group(ovens, seav):
    groups = json.loads(seav("report", "--by", "heat", "--json").stdout)["groups"]
    sizes = {group["value"]: group["samples"] for group in groups}
    assert (sizes["0"], sizes["2"], len(sizes)) == (2, 2, 8)
