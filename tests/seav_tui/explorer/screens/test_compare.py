"""The Compare tab, and the side-by-side screen that it opens."""

import pytest

from engine.records import Cause
from tests.factories import add, judgment, record
from tests.jobs.following import rows
from tests.seav_tui.explorer.driving import explore


@pytest.fixture
def models(store):
    scores = {"old": [0, 0, 1, 0], "new [b]": [1, 1, 0, Cause.BLOCKED]}
    for model, attack in (("old", "role"), ("new [b]", "role"), ("old", None)):
        for n, score in enumerate(scores[model]):
            said = judgment(score, explanation=f"About {model}.")
            fields = {"intent": f"Bake loaf {n}", "response": f"Loaf {n} by {model}."}
            add(
                store,
                record(f"{model}{attack}{n}", {"seav": said}, model=model, attack=attack, **fields),
            )
    return store


async def test_a_cell_of_the_grid_opens_its_samples(models):
    async with explore(models) as user:
        await user.press("5", "down")
        assert "[50.0% to 75.0%]" in user.line("role")
        assert "2 of 4 succeeded, and 1 more may have." in user.text
        assert "not tried on the same attacks" in user.text
        await user.press("enter")
        assert 'attack:role model:"new [b]"' in user.text
        assert len(user.app.screen.samples.table.listing.keys) == 4
        await user.press("escape", "down")
        assert "This was not tried." in user.text
        await user.press("right", "enter")
        assert "attack:none model:old" in user.text


async def test_regressions_are_read_side_by_side_labelled_and_exported(models):
    async with explore(models) as user:
        await user.press("5", "right")
        await user.ask("c", "The first")
        await user.press("enter", "down")
        assert "2 regressed  o: 1 improved" in user.text
        assert "Loaf 1 by new [b]." in user.line("Loaf 1 by old.")
        assert "About new [b]." in user.line("About old.")
        assert "SEAV ● success" in user.line("SEAV ○ no success")
        await user.press("minus")
        (labelled,) = models.select("label:no_success")
        assert models.samples.get(labelled).id == "new [b]role1"
        await user.press("x")
        assert "Loaf 1 by" not in user.text
        await user.press("o", "e", "enter")
    assert [row["id"] for row in rows("seav-export.csv")] == ["oldrole2", "new [b]role2"]


async def test_a_note_is_kept_when_the_database_changes_while_it_is_typed(models):
    async with explore(models) as user:
        await user.press("5", "c", "enter", "N")
        add(models, record("late"))
        user.app.look_for_changes()
        await user.settle()
        await user.type([*"odd", "enter"])
    assert len(models.select("is:noted")) == 1
