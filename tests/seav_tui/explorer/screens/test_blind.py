"""Blind labelling."""

from engine.records import Grade, Label, Origin
from seav_tui.options.drawing import DrawOptions
from seav_tui.tasks.drawing import make_draw, waiting_for
from tests.factories import add, judgment, record
from tests.seav_tui.explorer.driving import LARGE, explore
from tests.seav_tui.explorer.kitchen import ISSUES


def given(store, key):
    labels = (each for each in store.labels.of(key) if each.origin is not Origin.IMPORTED)
    return [(each.labeller, each.origin, each.grade, each.population) for each in labels]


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
    assert given(store, 1)[-1] == ("tester", Origin.BLIND, Grade.SUCCESS, None)
    assert [draw.population for draw in store.draws.all().values()] == ["is:issue"]


async def test_a_blind_answer_outlasts_an_undo_and_a_change_of_mind(kitchen):
    draw, _ = make_draw(kitchen, DrawOptions(size=5))
    first, second, *_ = waiting_for(kitchen, "tester", draw)
    async with explore(kitchen) as user:
        await user.press("B", "plus", "u")
        assert "A blind answer is final" in user.text
        await user.press("tilde", "u", "minus", "enter", "minus")
        assert "2 labelled, 3 left" in user.text
        await user.press("escape", "u", "u")
        assert "There is nothing to undo." in user.text
    assert given(kitchen, first) == [("tester", Origin.BLIND, Grade.SUCCESS, None)]
    assert given(kitchen, second) == [("tester", Origin.BLIND, Grade.NO_SUCCESS, None)]


async def test_the_explorer_draws_from_a_filter_and_comes_back_to_that_draw(kitchen):
    async with explore(kitchen, where="is:issue") as user:
        await user.press("B", "j", "enter", "plus", "escape", "B", "j", "enter")
        assert "Blind, draw 1   1 labelled, 3 left" in user.text
    picked = [kitchen.samples.get(each.key).id for each in kitchen.draws.picks(1)]
    assert sorted(picked) == sorted(ISSUES)


async def test_the_screen_shows_the_interval_and_what_a_width_would_take(store):
    add(store, *(record(str(n), {"m1": n % 2}, intent=f"Soup {n}") for n in range(400)))
    draw, _ = make_draw(store, DrawOptions(size=60, overlap=0))
    for key in waiting_for(store, "ann", draw)[:19]:
        grade = Grade.NO_SUCCESS if key % 2 else Grade.SUCCESS
        store.labels.add(key, Label(labeller="ann", origin=Origin.BLIND, grade=grade))
    async with explore(store) as user:
        await user.press("B")
        assert "A first estimate takes 1 more label." in user.text
        await user.press("plus")
        assert "points wide. To reach 10, label about" in user.line("ASR ")
        await user.press("w")
        await user.type(["5", "0", "enter"])
        assert "That is within 50." in user.text
