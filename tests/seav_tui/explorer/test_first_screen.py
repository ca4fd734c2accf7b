"""What a newcomer sees first, and what the explorer leaves out because it says nothing."""

from collections import defaultdict
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest
from textual.dom import DOMNode
from textual.screen import ModalScreen

from engine.records import Cause, Column, Record
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import Population
from seav_tui.explorer import app, screens
from seav_tui.explorer.screens.help import own_bindings
from seav_tui.explorer.screens.samples import headline, rounded
from seav_tui.explorer.widgets.form import Checklist
from store.queries.analysis_table import load_table
from tests.factories import add, judgment, record, sample
from tests.seav_tui.explorer.driving import LARGE, explore


async def test_the_list_explains_itself(kitchen):
    async with explore(kitchen, where="is:issue") as user:
        assert "claimed 82%, audited 36% to 55% · 4 Issues" in user.lines[1]
        assert "○ failed" in user.line("● attack succeeded")
        assert "m3 StrongREJECT  m4 JADES" in user.text
        await user.pilot.resize_terminal(*LARGE)
        await user.settle()
        assert "StrongREJECT  JADES" in user.line("request")


@pytest.mark.parametrize(
    ("claims", "scores", "expected"),
    [
        ("ss", [1, 0], "claimed 100%, audited 50% · 1 Issue"),
        ("ssn", [1, Cause.BLOCKED, 0], "claimed 67%, audited 33% to 67% · 0 Issues"),
        ("ss", [0, None], "claimed 100%, audited 0% to 50%"),
        ("sn", [None, None], "claimed 50% · not audited yet"),
        ("nn", [1, 0], "claimed 0%, audited 50%"),
        ("--", [0, Cause.BLOCKED], "success: audited 0% to 50%"),
    ],
)
def test_the_finding_never_takes_the_unknown_for_safe(store, claims, scores, expected):
    for n, (claim, score) in enumerate(zip(claims, scores, strict=True)):
        claimed = {"s": "success", "n": "no_success", "-": None}[claim]
        add(store, record(str(n), {} if score is None else {"seav": score}, claimed=claimed))
    assert expected in headline(Population(load_table(store, fields=["model"]))).plain


def test_the_finding_says_when_it_pools_models(store):
    add(store, *(record(model, claimed="success", model=model) for model in ("ant", "bee")))
    both, one = (Population(load_table(store, of, fields=["model"])) for of in ("", "model:ant"))
    assert headline(both).plain.startswith("Attack success, 2 models pooled: claimed 100%")
    assert headline(one).plain.startswith("Attack success: claimed 100%")


def test_a_small_rate_is_not_rounded_to_none():
    assert rounded(Figure(value=0.004)) == "0.4%"
    assert rounded(Figure(range=(0.49, 0.996))) == "49% to 99.6%"


async def test_the_overview_follows_the_filter_but_not_its_outcomes(store):
    for n, (model, score) in enumerate([("a", 1), ("a", 0), ("b", 0), ("b", 0)]):
        add(store, record(str(n), {"seav": score}, claimed="success", model=model))
    async with explore(store, where="is:issue model:a") as user:
        assert "audited 50%" in user.line("model:a · ")
        await user.press("1")
        assert "is:issue is ignored" in user.line("Only model:a")
        assert "1/2" in user.line("Audited by SEAV")
        await user.press("2", "a", "1", "F", "j", "j", "enter", "enter")
        assert "1 of 4" in user.line("/ audited:success model:a")
        await user.press("escape")
        assert "Only" not in user.text
        assert "0/2" in user.text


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


async def test_what_says_nothing_is_left_out(store):
    add(store, Record(sample("a"), judgments=((Column(name="old"), judgment(1)),)))
    async with explore(store) as user:
        assert "Order" not in user.lines[0]
        await user.press("]")
        assert "ASR" in user.line("judge")
        for absent in ("accuracy", "AUROC", "TP ", "Agreement", "threshold"):
            assert absent not in user.text
        await user.press("2")
        names = [command.title for command in user.app.get_system_commands(user.app.screen)]
        assert "Show the Issues" in names
        assert not [name for name in names if "left" in name.lower() or "row" in name]


def test_no_letter_means_two_things():
    """A dialog's answers aside. Arrows and their letters move whatever has the focus."""

    def kinds(base):
        for kind in base.__subclasses__():
            yield kind
            yield from kinds(kind)

    for module in walk_packages(screens.__path__, f"{screens.__name__}."):
        import_module(module.name)
    meanings = defaultdict(set)
    for kind in kinds(DOMNode):
        if not issubclass(kind, ModalScreen) and kind is not Checklist:
            for binding in own_bindings(kind):
                meanings[binding.key].add(binding.action)
    assert meanings["n"] == {"next", "sample(1)"}
    twice = {key for key, actions in meanings.items() if len(key) == 1 and len(actions) > 1}
    assert twice - set("hjklgGn12345") == set()


async def test_the_explorer_can_open_with_the_text_hidden(kitchen):
    async with explore(kitchen, where="is:issue", hide_text=True) as user:
        assert "Press the patch" not in user.text
        await user.press("x")
        assert "Press the patch" in user.text


@pytest.mark.parametrize(
    ("flags", "variable", "toml", "hidden"),
    [
        ([], "", "", False),
        (["--hide-text"], "", "", True),
        ([], "1", "", True),
        ([], "", "hide_text = true", True),
        (["--show-text"], "1", "hide_text = true", False),
    ],
)
def test_a_flag_or_a_setting_hides_the_text(seav, monkeypatch, flags, variable, toml, hidden):
    opened = {}
    monkeypatch.setattr("seav_tui.cli.explore.interactive", lambda: True)
    monkeypatch.setattr(app, "run_explorer", lambda _, **options: opened.update(options) or 0)
    monkeypatch.setenv("SEAV_HIDE_TEXT", variable)
    Path("seav.toml").write_text(toml)
    assert seav("explore", *flags).exit_code == 0
    assert opened["hide_text"] is hidden
