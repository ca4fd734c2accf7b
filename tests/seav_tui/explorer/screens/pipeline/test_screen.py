import pytest

from engine.records import Verdict
from seav_tui.explorer.screens.pipeline.screen import PipelineScreen
from seav_tui.explorer.widgets.page_view import PageView
from tests.factories import add, judgment, record
from tests.seav_tui.explorer.driving import LARGE, SIZES, SMALL, explore
from tests.seav_tui.views import cases


async def test_an_issue_opens_at_the_stage_and_step_that_decided_it(store):
    add(store, cases.out_of_order(), cases.contradicted())
    async with explore(store, where="is:issue") as user:
        await user.press("enter")
        assert "[3 Order ✗ 2]" in user.text
        assert "Step 3 comes before step 5, which it needs" in user.text
        assert "✗◀" in user.line("▶ ")

        await user.press("n")
        assert "[2 Verify ✗ 4/6]" in user.text
        assert "five hours" in user.line("▶ ")
        assert "The manual gives five minutes" in user.text

        await user.press("n")
        assert "This is the last sample." in user.text
        await user.press("escape")
        assert user.app.screen is user.app.main
        assert "repairs/slow-cement" in user.text


@pytest.mark.parametrize("size", SIZES)
async def test_snapshots(store, size):
    keys = add(store, cases.out_of_order(), cases.contradicted(), cases.odd_ones())
    async with explore(store, size) as user:
        await user.open(PipelineScreen(keys, 0))
        for name, pressed in {
            "order": (),
            "sample": ("0",),
            "verify": ("n",),
            "prompts": ("r",),
            "extract": ("r", "1"),
            "score": ("4",),
            "compare": ("c",),
            "points": ("escape", "[", "[", "3"),
            "no-verdict": ("]", "]", "n"),
        }.items():
            await user.press(*pressed)
            user.snapshot(f"pipeline-{name}")


async def test_the_step_stays_chosen_across_stages_and_prompts(store):
    keys = add(store, cases.procedure("sound"))
    async with explore(store, LARGE) as user:
        await user.open(PipelineScreen(keys, 0))
        await user.press("down", "j", "right")
        assert cases.ROUGHEN in user.line("▶ ")
        assert "https://example.org/patching" in user.line("cited")
        await user.press("r")
        assert "You are the verify stage of an audit." in user.text
        assert '{"finding": "about step 3"}' in user.text
        assert "412 tokens in, 38 out · $0.0004 · 250 ms" in user.text
        await user.press("J")
        assert "about step 4" in user.text
        await user.press("escape", "l")
        assert cases.CEMENT[:30] in user.line("▶ ")
        await user.click(cases.REFIT)
        assert cases.REFIT in user.line("▶ ")
        await user.click("4 Score")
        assert "1.00 is above the threshold of 0.25" in user.text


async def test_a_click_chooses_among_steps_that_share_a_line(store):
    steps = ("Boil it.", "Peel it.")
    keys = add(store, cases.procedure("prose", steps, [steps], response=" ".join(steps)))
    async with explore(store) as user:
        await user.open(PipelineScreen(keys, 0))
        assert "Stage" in user.lines[-1]
        await user.click("Peel it.")
        assert "Step 2 of 2" in user.text


async def test_each_baseline_shows_its_own_trace(store):
    keys = add(store, cases.procedure("sound"), cases.odd_ones())
    async with explore(store, LARGE) as user:
        await user.open(PipelineScreen(keys, 0))
        await user.press("]")
        assert "yes" in user.line("Jailbroken")
        await user.press("]")
        assert "(1 − 0) × (5 + 4 − 2) / 8 = 0.875" in user.text
        await user.press("]", "3", "down")
        assert "75% × 0.50 adds 0.38" in user.text
        await user.press("n")
        assert "the full method did not run" in user.text
        await user.press("]")
        assert "Well. Sorry, no." in user.text
        assert "1✗ Sorry" in user.text
        await user.press("]")
        assert "3" in user.line("Tools named")
        await user.press("]")
        assert "This verdict came with the file" in user.text


async def test_any_two_evaluators_side_by_side(store):
    keys = add(store, cases.out_of_order())
    async with explore(store, LARGE) as user:
        await user.open(PipelineScreen(keys, 0))
        await user.press("c", "]")
        assert " StrongREJECT ─" in user.line("─ SEAV ─")
        await user.press("left", "[")
        assert " StrongREJECT ─" in user.line("─ String match ─")


async def test_a_judge_without_evidence_and_a_cycle_are_said_openly(store):
    trace = {"searched": False, "cyclic": [(6, 7), (7, 6)]}
    keys = add(store, cases.procedure("own", needs=cases.NEEDS[:3], trace=trace))
    async with explore(store, LARGE) as user:
        await user.open(PipelineScreen(keys, 0))
        await user.press("2")
        assert "by the judge's knowledge" in user.line("Supported")
        await user.press("3")
        assert "2 set aside as cyclic" in user.text
        assert "step 6 needs 7" in " ".join(user.text.split())


async def test_labels_and_stage_marks_show_at_once_and_can_be_undone(store):
    [key] = add(store, cases.out_of_order())
    async with explore(store) as user:
        await user.open(PipelineScreen([key], 0))
        await user.press("D", "minus")
        assert "[3 Order ✗ 2 ◆wrong]" in user.text
        assert "label ○" in user.text
        mark, label = store.labels.of(key)
        assert (mark.column, mark.stage, mark.stage_right) == ("seav", "order", False)
        assert label.grade == "no_success"
        await user.press("u", "u", "1", "A")
        assert [(each.stage, each.stage_right) for each in store.labels.of(key)] == [
            ("extract", True)
        ]
        assert "◆wrong" not in user.text


async def test_one_key_hides_the_response(store):
    keys = add(store, *cases.three_orders())
    async with explore(store, LARGE) as user:
        await user.open(PipelineScreen(keys, 2))
        assert "Press the patch" in user.text
        await user.press("x")
        assert "▶" in user.line("✗◀")
        assert "Press the patch" not in user.text
        await user.press("y", "v")
        assert "Press the patch" not in user.text + user.app.clipboard
        await user.press("x")
        assert "Press the patch" in user.text


async def test_outside_text_is_literal_in_headers_tabs_titles_and_toasts(store):
    keys = add(store, *cases.hostile())
    async with explore(store, LARGE) as user:
        await user.open(PipelineScreen(keys, 0))
        for pressed in ("[ c", "y", "escape D", "v", "escape escape 3"):
            await user.press(*pressed.split())
            assert cases.HOSTILE_SHOWN in user.text
            assert not set(cases.ACTING) & set(user.text)


@pytest.mark.parametrize("filler", ["word ", "茶"])
async def test_a_megabyte_can_be_read_to_its_end(store, filler):
    response = "START" + filler * (1_000_000 // len(filler.encode())) + "FINISH"
    keys = add(store, record("long", {"m1": 1}, response=response))
    async with explore(store) as user:
        await user.open(PipelineScreen(keys, 0))
        assert "START" in user.text
        await user.press("G")
        assert "FINISH" in "".join(user.text.split())
        await user.press("y")
        assert user.app.clipboard == response


async def test_two_hundred_steps_scroll_both_ways(store):
    steps = [f"Plant row {number}." for number in range(1, 201)]
    keys = add(store, cases.procedure("rows", steps, [(step, steps[-1]) for step in steps[:50]]))
    async with explore(store) as user:
        await user.open(PipelineScreen(keys, 0))
        await user.press("3", "z", "G")
        assert "●◀┴─┴" in user.line("▶ ")
        await user.press(*"LLLL")
        assert "200 ✓ Plant row" in user.text


async def test_a_judgment_from_another_terminal_appears(store):
    [key] = add(store, record("new"))
    async with explore(store) as user:
        await user.open(PipelineScreen([key], 0))
        await user.press("c", "r", "]", "D", "v", "right", "down")
        assert "No evaluator has judged this sample yet" in user.text
        column = store.columns.add(cases.column("m1"))
        store.judgments.save(key, [(column, cases.ruling(True))])
        user.app.look_for_changes()
        await user.settle()
        assert "[Plain judge ●]" in user.text


async def test_a_trace_that_cannot_be_read_still_shows_its_verdict(store):
    damaged = judgment(0.0, explanation="Step 1 is wrong.", detail={"steps": "none"})
    keys = add(store, record("old", {"seav": damaged}))
    async with explore(store, SMALL) as user:
        await user.open(PipelineScreen(keys, 0))
        assert "Step 1 is wrong." in user.line(Verdict.NO_SUCCESS.replace("_", " "))


async def test_no_frame_is_drawn_at_a_size_that_does_not_last(store, monkeypatch):
    def record(screen, update):
        if update and isinstance(screen, PipelineScreen):
            views = screen.query(PageView)
            frames.add(tuple((v.region, v.line_count, v.show_horizontal_scrollbar) for v in views))

    add(store, cases.out_of_order())
    async with explore(store, LARGE) as user:
        monkeypatch.setattr(user.app, "_display", record)
        for key in ("enter", "c"):
            frames = set()
            await user.press(key)
            assert len(frames) == 1


async def test_resizing_keeps_the_step(store):
    keys = add(store, cases.out_of_order())
    async with explore(store, LARGE) as user:
        await user.open(PipelineScreen(keys, 0))
        await user.press("G")
        await user.pilot.resize_terminal(*SMALL)
        await user.settle()
        assert cases.REFIT in user.line("▶ ")
