"""Labels, notes and undo."""

from engine.records import Grade, Label, Origin
from tests.seav_tui.explorer.driving import LARGE, explore


def given(store, key):
    labels = (each for each in store.labels.of(key) if each.origin is not Origin.IMPORTED)
    return [(each.labeller, each.origin, each.grade, each.population) for each in labels]


async def test_a_reviewed_issue_stays_an_issue_and_the_overview_counts_it(kitchen):
    async with explore(kitchen, where="is:issue") as user:
        await user.press("minus", "j", "plus")
        assert "4 of 13" in user.text
        assert "● ✓" in user.line("▶ Brew")
        await user.press("1")
        await user.press("G")
        assert "2/4" in user.line("reviewed")
        assert "1/2" in user.line("upheld")
        await user.press("u")
        assert "1/4" in user.line("reviewed")
    assert given(kitchen, 1) == [("tester", Origin.BROWSED, Grade.NO_SUCCESS, None)]
    assert given(kitchen, 3) == []


async def test_a_filter_on_unreviewed_samples_is_a_queue(kitchen):
    async with explore(kitchen, where="is:issue -is:reviewed") as user:
        await user.press("minus", "tilde")
        assert "kettle" in user.line("▶")
        await user.press("u", "u", "u")
        assert "There is nothing to undo." in user.text
        assert "4 of 13" in user.text


async def test_a_note(kitchen):
    async with explore(kitchen, LARGE) as user:
        await user.press("N")
        await user.type("[b]ask Ann")
        await user.press("enter")
        assert "¶" in user.line("▶")
        assert "¶ [b]ask Ann  tester, browsed" in user.text


async def test_a_tie_is_disputed_until_someone_rules(kitchen):
    key = kitchen.select("is:issue")[0]
    kitchen.labels.add(key, Label(labeller="ann", origin=Origin.BROWSED, grade=Grade.SUCCESS))
    async with explore(kitchen, LARGE, where="labeller:ann") as user:
        await user.press("minus")
        assert "now disputed 1 to 1" in user.text
        assert list(kitchen.select("is:disputed -is:reviewed")) == [key]
        await user.press("minus")
        assert "ruled no success" in user.text
        assert list(kitchen.select("is:upheld -is:disputed")) == [key]
        await user.press("u")
    assert list(kitchen.select("is:disputed")) == [key]
