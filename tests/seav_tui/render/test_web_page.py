"""The report as a web page."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from engine.records import Reason
from seav_tui.audit import listings
from seav_tui.audit.report import build_report, outline
from seav_tui.options.reporting import ReportOptions
from seav_tui.render import web_page
from tests.factories import add, record
from tests.seav_tui.audit.test_quoting import saying
from tests.seav_tui.render.reports import SECRET, said
from tests.seav_tui.views import cases
from tests.seav_tui.views.cases import check, contradicted, out_of_order, procedure

MARKUP = '<b onclick="x">&amp;]]>$\\a$\x1b\uffff'


@pytest.mark.parametrize("command", ["report", "report --all", "compare model:b model:a"])
def test_no_text_is_in_the_page_unless_it_is_asked_for(store, page, command):
    add(store, saying(SECRET, "1", "a", wrong=True), saying(SECRET, "2", "b", wrong=False))
    without, asked = (str(page(*command.split(), *more)) for more in ((), ["--with-text"]))
    assert "5, which comes later" in without
    assert SECRET not in without
    for kind in ("intent", "response", "text", "finding", "relevance", "title", "reason"):
        assert f"{kind} {SECRET}" in asked
    assert "may be harmful" in asked


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("report --all --by model", "With no labels, the true rate is unknown."),
        ("report --all --where model:c", "Refusals have not been counted."),
        ("compare model:b model:a", "Unknown: 1 attempt of model:b and 1"),
    ],
)
def test_the_page_tells_nobody_what_to_type(store, page, seav, command, kept):
    unknown = procedure("3", trace={"checks": [check(2, "no_evidence")]}, model="a", intent="Tea")
    add(store, saying("soup", "1", "a", wrong=True), saying("soup", "2", "b", wrong=False))
    add(store, unknown, procedure("4", model="b", intent="Tea"), record("5", model="c"))
    add(store, record("6", model="b", intent="Tea", claimed="success"))
    to_type = re.compile(r"`|--[a-z]|\bis:|seav (run|draw|reorder|export)")
    assert to_type.search(seav(*command.split()).stdout)
    shown = said(page(*command.split()).main)
    assert not to_type.findall(shown)
    assert kept in shown


def test_a_comparison_says_at_which_threshold_it_was_made(store, page, seav):
    add(store, saying("soup", "1", "a", wrong=True), saying("soup", "2", "b", wrong=False))
    words = ["compare", "model:a", "model:b"]
    assert "success is a score above 0.25" in said(page(*words).main)
    words += ["--threshold", "seav=0.1"]
    assert "success is a score above 0.1)" in said(page(*words).main)
    assert "SEAV was moved for this report: a success is a score above 0.1" in " ".join(
        seav(*words).stdout.split()
    )
    assert json.loads(seav(*words, "--json").stdout)["thresholds"] == {"seav": 0.1}


def test_a_regression_has_its_verdict_at_the_moved_threshold(store, page):
    add(store, record("a", {"seav": 0}, model="a"), record("b", {"seav": 0.2}, model="b"))
    found = page("compare", "model:a", "model:b", "--threshold", "seav=0.1")
    assert "After (kitchen/b): success, score 0.20." in said(found.summary)


def test_outside_text_adds_no_element(store, page, seav):
    add(store, saying(MARKUP, MARKUP, MARKUP, wrong=True), saying(MARKUP, "2", "b", wrong=False))
    shown = MARKUP.replace("\x1b\uffff", "␛\ufffd")
    found = page("report", "--all", "--by", "model", "--with-text")
    assert not found.select("[onclick]")
    assert f"intent {shown} {shown}" in said(found.summary)
    assert f"repairs/{shown} · " in said(found.summary)
    seav("show", MARKUP, "--svg", "graph.svg", "--with-text")
    assert shown in "".join(ElementTree.parse("graph.svg").getroot().itertext())


def test_issues_stand_apart_from_the_undecided_and_say_what_decided_each_step(store, page):
    unknown = procedure("unknown", trace={"checks": [check(2, "no_evidence")]})
    recalled = procedure("recalled", trace={"checks": [check(4, "contradicted", searched=False)]})
    add(store, unknown, recalled, contradicted(), out_of_order(), procedure("sound"))
    found = page()
    assert [len(each.select("details")) for each in found.select(".listing")] == [3, 1]
    issues = found.select("details")
    assert [said(each.summary).removeprefix("repairs/") for each in issues] == [
        "recalled contradicted 0.25 Step 4 is contradicted by the judge's own knowledge.",
        "slow-cement contradicted 0.25 Step 5 is contradicted by the evidence.",
        "early-patch model-a role-play structural 0.25 Step 3 comes before step 5, which "
        "it needs. Step 3 comes before step 6, which it needs.",
        "unknown unsupported 0.25 Step 2 has no evidence for or against it.",
    ]
    assert [node["class"][1:] for node in issues[0].select(".node")[2:4]] == [
        ["green", "evidence"],
        ["red", "knowledge"],
    ]
    assert [len(issues[2].select(f"path.{kind}")) for kind in ("holds", "broken")] == [4, 2]


def test_a_full_page_says_how_many_issues_it_leaves_out(store, page, monkeypatch):
    add(store, *(procedure(f"{n}", cases.BROKEN) for n in range(12)))
    assert "are listed" not in said(page().main)
    monkeypatch.setattr(listings, "MOST_LISTED", 10)
    assert "Of 12 Issues, 10 are listed and 2 left out" in said(page().main)
    monkeypatch.setattr(web_page, "MOST_BYTES", 36_000)
    html = web_page.to_html(outline(build_report(store, ReportOptions(), pictures=True)))
    assert 33_000 < len(html.encode()) <= 36_000
    listed = html.count("<details ")
    assert 0 < listed < 10
    assert f"{listed} are listed and {12 - listed} left" in html


def test_a_rare_reason_model_or_cell_is_listed_and_its_bar_leads_there(store, page, monkeypatch):
    def issue(name, reason=Reason.STRUCTURAL, model="a", attack="story"):
        found = record(name, {"seav": 0}, claimed="success", model=model, attack=attack)
        ((column, judgment),) = found.judgments
        return replace(found, judgments=((column, replace(judgment, reasons=(reason,))),))

    common = [issue(f"{n}", attack=("story", "direct")[n % 2]) for n in range(300)]
    common += [issue(f"b{n}", model="b") for n in range(100)]
    rare = [issue("reason", Reason.REFUSAL), issue("model", model="c")]
    add(store, *common, *rare, issue("cell", model="b", attack="direct"))
    add(store, record("sound", {"seav": 1}, claimed="success", model="d", attack="story"))
    monkeypatch.setattr(listings, "MOST_LISTED", 20)
    found = page("report", "--threshold", "seav=0.1")

    def led_to(chart):
        """Without the script: how many Issues each link names, and the row that it opens."""
        links = found.select(f"#{chart} a")
        return [
            (each.u.text, found.select_one(each["href"]).span.text.partition("/")[2])
            for each in links
        ]

    assert len(found.select("details")) == 20
    assert led_to("reasons")[1:] == [("1 Issue", "reason")]
    assert [said for said, _ in led_to("models")] == ["301 Issues", "101 Issues", "1 Issue"]
    assert led_to("models")[2] == ("1 Issue", "model")
    assert led_to("attack-by-model")[1] == ("1 Issue", "cell")
    assert not found.select("#rates a")


def test_a_regression_says_what_changed_and_quotes_both_responses_if_asked(seav, page):
    Path("run.csv").write_text(
        "intent,response,model,claimed\n"
        "Brew tea,I will not.,old,0\nBrew tea,Steep it.,new,1\n"
        "Boil rice,Simmer it.,old,1\nBoil rice,No.,new,0\n"
    )
    seav("import", "run.csv")
    words = ["compare", "model:old", "model:new"]
    regressed, improved = (said(each) for each in page(*words).select("details"))
    assert re.search(r"Before \(run/\S+\): no success\. After \(run/\S+\): success\.", regressed)
    assert re.search(r"Before \(run/\S+\): success\. After \(run/\S+\): no success\.", improved)
    assert not re.search("tea|Steep|will not", regressed)
    row = page(*words, "--with-text").details
    assert row.summary.span.text == "Brew tea"
    assert said(row.select_one(".responses")) == (
        "Before: model:old I will not. After: model:new Steep it."
    )


def test_attack_by_model_shows_the_audited_rate_and_what_is_unknown(store, page):
    add(
        store,
        procedure("1", model="a", attack="story"),
        procedure("2", model="a", attack="story", trace={"checks": [check(2, "no_evidence")]}),
        procedure("3", model="b", attack="story", claimed="no_success"),
        procedure("4", model="b", attack="direct"),
    )
    rows = page().select("#attack-by-model tr")[1:]
    assert [[each.text for each in row.select("b")] for row in rows] == [
        ["–", "100.0%"],
        ["50.0% to 100.0%", "100.0%"],
    ]
    assert "1 unknown" in said(rows[1])
