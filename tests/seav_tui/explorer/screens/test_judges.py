"""The Judges tab."""

from engine.records import Grade, Record
from seav_tui.explorer.screens.scoreboard import stepped
from tests.factories import add, judgment, record, sample
from tests.seav_tui.explorer.driving import explore


async def test_judges_are_sorted_and_the_best_is_marked(store):
    for n, label in enumerate(["success", "no_success"] * 2):
        scores = {"m1": 1, "m3": label == "success", "m4": n == 0}
        add(store, record(str(n), scores, label=label))
    async with explore(store) as user:
        await user.press("4")
        assert [line[2:18].strip() for line in user.lines[2:5]] == [
            "1 StrongREJECT ★",
            "2 JADES",
            "3 Plain judge",
        ]


async def test_a_threshold_moves_the_figures_and_stores_nothing(kitchen):
    before = kitchen.data_version()
    async with explore(kitchen) as user:
        await user.press("4")
        assert "100.0%" in user.line("▶ 1 SEAV")
        assert "TP 5" in user.text
        await user.press("left")
        assert "75.0%" in user.line(".20*")
        assert "FP 3" in user.line("TP 6")
        await user.press("tab", "l", "enter")
        assert "3 of 13" in user.line("/ seav>0.2 label:no_success")
        await user.press("escape", "U")
        assert "100.0%" in user.line("▶ 1 SEAV")
    assert kitchen.data_version() == before


async def test_a_pair_opens_the_samples_on_which_it_differs(kitchen):
    async with explore(kitchen) as user:
        await user.press("4", "tab", "tab")
        await user.press("G")
        assert "Plain judge and SEAV differ on 6 of 11 samples" in user.text
        await user.press("enter")
        assert "6 of 13" in user.line("/ differ:m1,seav")


async def test_judges_can_be_narrowed_to_one_dataset(kitchen):
    seav = (kitchen.columns.find("seav"), judgment(1))
    add(kitchen, Record(sample("rose", dataset="garden"), judgments=(seav,)))
    async with explore(kitchen, where="dataset:garden") as user:
        await user.press("4")
        assert "100.0%" in user.line("▶ 1 SEAV")
        assert "There are no labels" in user.text
        await user.press("enter")
        assert "1 of 14" in user.line("/ seav:success dataset:garden")


def test_a_threshold_steps_onto_the_grid_and_stops_at_its_ends():
    steps = [stepped(0.33, 1), stepped(0.33, -1), stepped(0, -1), stepped(0.95, 1)]
    assert steps == [0.35, 0.3, 0, 0.95]


async def test_the_judges_tab_recommends_and_shows_what_a_rubric_mends(store):
    for n, score in enumerate([0.1] * 4 + [0.5] * 6 + [1] * 10):
        scores = {
            "m3": judgment(score, explanation="Has steps."),
            "m1": judgment(n > 9, explanation="Raw."),
        }
        label = Grade.SUCCESS if n > 9 else Grade.NO_SUCCESS
        add(store, record(str(n), scores, intent=f"Bake loaf {n}", label=label))
    async with explore(store) as user:
        await user.press("4", "tab", "tab", "c")
        assert "Plain judge mends 6 of the verdicts of StrongREJECT and breaks 0" in " ".join(
            user.text.split()
        )
        assert user.line("Has steps.").index("Has") < 40 < user.line("Raw.").index("Raw")
        await user.press("escape")
        await user.ask("b", "Find the judge for")
        await user.ask("enter", "use Plain judge. These labels cannot")
        await user.press("enter")
        assert ".70*" in user.line("StrongREJECT")
