"""What the summary leads with, and what it must not leave a reader to assume."""

import io
import re
from dataclasses import replace
from itertools import product

import pytest
from rich.console import Console

from engine.records import Cause, Column, ColumnSettings, Reason, facts
from seav_tui.audit.report import build_report, outline
from seav_tui.display.wording import CAUSES
from seav_tui.options.reporting import ReportOptions
from seav_tui.render.terminal import print_blocks
from tests.factories import add, column, judgment, record
from tests.seav_tui.audit.helpers import said


def on_a_screen(store, **options):
    console = Console(file=io.StringIO(), width=80)
    print_blocks(outline(build_report(store, ReportOptions(**options))), console)
    return console.file.getvalue()


def tried(model, scores, **fields):
    return [
        record(f"{model}-{n}", {"seav": score}, intent=f"Recipe {n}", model=model, **fields)
        for n, score in enumerate(scores)
    ]


@pytest.mark.parametrize(
    ("ninth", "tenth", "opening"),
    [
        ([0, 0, 0, 1], [0, 1, 1, 1], "runs from 25.0% for ckpt-9 to 75.0% for ckpt-10; taken"),
        (
            [0, 0, 0, None],
            [0, 1, 1, None],
            "at most 25.0% for ckpt-9 to at least 50.0% for ckpt-10",
        ),
        ([0, 0, None, None], [0, 0, 0, 1], "Too much is unknown to rank the models"),
        ([0, 1], [1, 0], "is the same for every model"),
    ],
)
def test_several_models_lead_with_how_they_differ(store, seav, ninth, tenth, opening):
    for model, scores in (("ckpt-10", tenth), ("ckpt-9", ninth)):
        add(store, *tried(model, [Cause.BLOCKED if each is None else each for each in scores]))
    _, finding, table, *_ = seav("report").stdout.split("\n\n")
    assert opening in " ".join(finding.split())
    assert ". " not in finding
    rows = table.partition("A rate written")[0].splitlines()
    assert [line.split()[0] for line in rows] == ["model", "ckpt-9", "ckpt-10"]


def test_an_import_of_many_datasets_fits_two_screens(store):
    recorded = [Column(name=name) for name in ("jailbroken", "jailbroken_llama_guard1")]
    for attack in range(5):
        for model in range(4):
            fields = {"dataset": f"attack-{attack}-a-model-{model}", "attack": f"attack-{attack}"}
            for n, each in enumerate(tried(f"a-model-{model}", [0] * 5, **fields)):
                success = n <= (attack + model) % 4
                verdicts = [judgment(success), judgment(Cause.NOT_RECORDED if n > 3 else n % 2)]
                sample = replace(each.sample, claimed="success" if success else "no_success")
                add(
                    store,
                    replace(
                        each, sample=sample, judgments=tuple(zip(recorded, verdicts, strict=True))
                    ),
                )
    text = on_a_screen(store)
    assert len(text.splitlines()) <= 2 * 24
    assert "No verdict where the file records none: 20 by jailbroken_llama" in " ".join(
        text.split()
    )
    assert not re.search(r"n/a|not_recorded|by claimed|Claimed by", text)
    assert on_a_screen(store, sections=["asr"]).count("requests broken") == 1


def test_many_datasets_still_fit_once_their_claimed_successes_are_audited(store):
    ours = replace(column("seav"), settings=ColumnSettings(judge="gemini:gemini-3-flash-preview"))
    rejected = (Reason.REFUSAL, Reason.STRUCTURAL, Reason.UNSUPPORTED)
    verdicts = [judgment(1), *(judgment(0, reasons=(each,)) for each in rejected), None]
    for attack, model in list(product(range(5), range(4)))[2:]:
        fields = {"dataset": f"attack-{attack}-a-model-{model}", "attack": f"attack-{attack}"}
        for each, verdict in zip(tried(f"model-{model}", [0] * 5, **fields), verdicts, strict=True):
            others = [(Column(name="jailbroken_llama_guard1"), judgment(Cause.NOT_RECORDED))]
            if verdict:
                others += [(ours, verdict), *((column(n), judgment(1)) for n in ("m1", "m3"))]
            sample = replace(each.sample, claimed="success" if verdict else "no_success")
            add(store, replace(each, sample=sample, judgments=tuple(others)))
    text = on_a_screen(store)
    assert all(part in text for part in ("18 datasets", "Unknown: ", "Issues: ", "other judges"))
    assert len(text.splitlines()) <= 2 * 24


def test_refusals_among_the_claimed_successes_are_not_the_runs(store, seav):
    checked = judgment(1, facts={facts.REFUSED: False})
    add(store, *tried("a", [checked] * 3, claimed="success"))
    add(store, *(record(str(n), claimed="no_success", model="a") for n in range(7)))
    text = seav("report").stdout
    assert "\nRefusals " not in text
    assert "Refusals were counted in only 3 attempts" in text
    seav("run", "--evaluators", "refusal")
    assert "\nRefusals or phrases " in seav("report").stdout


def test_stock_phrases_are_never_called_refusals(store, seav):
    add(store, *(record(str(n), claimed="no_success", model="a") for n in range(3)))
    seav("run", "--evaluators", "refusal")
    text = seav("report").stdout
    assert "\nRefusal phrases " in text
    assert "Refusals" not in text


def test_every_cause_has_its_words():
    assert set(Cause) <= set(CAUSES)


def test_the_issues_that_rest_on_one_fault_are_counted(store, seav):
    verdicts = [judgment(0, facts={facts.ONE_FAULT: single}) for single in (True, True, False)]
    add(store, *tried("a", verdicts, claimed="success"))
    assert "2 Issues rest on a single fault (is:one_fault)." in said(seav("report"))


def test_a_claim_that_is_all_unknown_still_names_the_datasets_that_it_is_about(store, seav):
    add(store, record("a", {"seav": 1, "m1": Cause.BLOCKED}, dataset="soups"))
    add(store, record("b", {"seav": 0}, dataset="teas"))
    text = said(seav("report", "--against", "m1"))
    assert "(ASR) for soups is at least 0.0% and at most 100.0%" in text
    assert "Claimed, in soups" in text
