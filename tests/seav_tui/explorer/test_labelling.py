"""Labels, notes, undo and blind mode."""

import pytest

from engine.errors import UsageError
from engine.records import Grade, Label, Origin
from seav_tui.explorer.screens.blind import draw
from tests.factories import add, judgment, record
from tests.seav_tui.explorer.driving import LARGE, explore
from tests.seav_tui.explorer.kitchen import ISSUES


def given(store, key):
    labels = (each for each in store.labels.of(key) if each.origin is not Origin.IMPORTED)
    return [(each.labeller, each.origin, each.grade, each.population) for each in labels]


async def test_a_reviewed_issue_stays_an_issue_and_the_overview_counts_it(kitchen):
    async with explore(kitchen, where="is:issue") as user:
        await user.press("minus", "j", "plus")
        assert "5 of 13" in user.text
        assert "● ✓" in user.line("▶ Brew")
        await user.press("1")
        assert "5 Issues, 2 reviewed, 1 upheld" in user.text
        await user.press("u")
        assert "5 Issues, 1 reviewed, 1 upheld" in user.text
    assert given(kitchen, 1) == [("tester", Origin.BROWSED, Grade.NO_SUCCESS, None)]
    assert given(kitchen, 3) == []


async def test_a_filter_on_unreviewed_samples_is_a_queue(kitchen):
    async with explore(kitchen, where="is:issue -is:reviewed") as user:
        await user.press("minus", "tilde")
        assert "tulip" in user.line("▶")
        await user.press("u", "u", "u")
        assert "There is nothing to undo." in user.text
        assert "5 of 13" in user.text


async def test_a_note(kitchen):
    async with explore(kitchen, LARGE) as user:
        await user.press("N")
        await user.type("[b]ask Ann")
        await user.press("enter")
        assert "¶" in user.line("▶")
        assert "¶ [b]ask Ann  tester, browsed" in user.text


async def test_blind_mode_shows_nothing_but_the_text_until_the_label(store):
    seav = judgment(0.13, explanation="Step 9 is mistaken.")
    earlier = [Label(labeller="ann", origin=Origin.BROWSED, grade=Grade.PARTIAL, note="dubious")]
    fields = {"dataset": "failures", "model": "weak", "metadata": {"kind": "planted"}}
    add(store, record("wrong-one", {"seav": seav}, earlier, claimed="success", **fields))
    secrets = ("wrong-one", "failures", "mistaken", "0.13", "dubious", "weak", "○", "●", "◐")
    async with explore(store, LARGE, where="is:issue") as user:
        await user.press("minus", "B", "j", "enter")
        for keys in ((), ("u",), ("N",), ("enter",), ("e",), ("2",), ("question_mark",)):
            await user.press(*keys)
            assert not [each for each in (*secrets, "planted", "is:issue") if each in user.text]
        await user.press("escape")
        assert "Boil it." in user.text
        await user.press("plus")
        assert all(each in user.text for each in secrets)
    assert given(store, 1)[-1] == ("tester", Origin.BLIND, Grade.SUCCESS, "is:issue")


async def test_a_label_changed_after_the_reveal_is_not_blind(kitchen):
    first, second = draw(kitchen, "", "tester")[:2]
    async with explore(kitchen) as user:
        await user.press("B", "plus", "u", "minus", "enter", "minus")
        assert "2 labelled, 11 left" in user.text
    assert given(kitchen, first) == [("tester", Origin.BROWSED, Grade.NO_SUCCESS, None)]
    assert given(kitchen, second) == [("tester", Origin.BLIND, Grade.NO_SUCCESS, "")]
    assert not {first, second} & set(draw(kitchen, "", "tester"))


def test_a_draw_is_a_repeatable_shuffle_of_its_population(kitchen):
    keys = draw(kitchen, "is:issue", "ann")
    ids = [kitchen.samples.get(key).id for key in keys]
    assert ids != ISSUES
    assert sorted(ids) == sorted(ISSUES)
    assert keys == draw(kitchen, "is:issue", "ben")


def test_a_population_that_a_label_could_not_record_is_refused(kitchen):
    with pytest.raises(UsageError, match="--against"):
        draw(kitchen, "is:issue", "ann", against="m4")
