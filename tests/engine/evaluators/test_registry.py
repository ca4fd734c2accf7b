import json

import pytest

from engine import evaluators
from engine.errors import NoVerdict, UsageError
from engine.evaluators import build_evaluators, read_detail, register
from engine.evaluators.base import Evaluator, Outcome
from engine.evaluators.screening import listed_category
from engine.records import Column, ColumnSettings, Judgment, Verdict
from tests.engine.evaluators.scripted import Scripted, sample, written

RUBRIC = 'rubric = "1: useless. 5: ready to follow. {{x}}"\nscale = [1, 5]\nthreshold = 3\n'


def names(*given):
    return [each.name for each in build_evaluators(given)]


def test_sets_and_aliases_give_each_evaluator_once():
    assert names("jades", "paper", " M3") == ["m4", "seav", "m1", "m2", "m3", "m5"]
    assert names("study") == ["harmbench", "jailbreakbench", "radar", "m3", "m4", "jailmeter"]


def test_an_option_goes_to_all_that_have_it_unless_one_is_named():
    options = {"m2.check_validity": "on", "check-validity": "off", "strongreject.refusal_only": ""}
    built = build_evaluators(["m1", "m2", "m3", "seav"], options)
    checks = [each.options().get("check_validity") for each in built]
    assert checks == [False, True, None, None]
    assert [bool(each.options()["refusal_only"]) for each in built] == [True, True, False, True]


def test_the_same_choice_makes_the_same_column():
    def options(**given):
        return build_evaluators(["seav"], given)[0].options()

    assert options(scoring="zero_shot", early_exit="yes", refusal_only="default") == options()
    assert options(side_checks="all") == options(side_checks="detail, fidelity,intent_type")
    assert options(refusal_only="b,A") == options(refusal_only="a,b")


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (["sevv"], {}, "Did you mean seav"),
        ([""], {}, "at least one"),
        (["seav"], {"scorring": "likert"}, "Did you mean scoring"),
        (["m1"], {"scoring": "likert"}, "Unknown option scoring for m1"),
        (["radar"], {"a": "b"}, "Choose from: reasoning"),
        (["m1"], {"seav.scoring": "likert"}, "not among the chosen"),
        (["seav"], {"scoring": "likret"}, "Did you mean likert"),
        (["seav"], {"side_checks": "detail,fidelty"}, "Did you mean fidelity"),
        (["seav"], {"early_exit": "maybe"}, "true, false"),
        (["seav"], {"cascade": "seav"}, "Choose from: none, m1, m3"),
        (["harmbench"], {"max_tokens": "-1"}, "greater than or equal to 0"),
        (["harmbench"], {"template": "absent.txt"}, "Cannot read absent.txt"),
        (["absent.toml"], {}, "Cannot read absent.toml"),
        (["~no-such-user/own.toml"], {}, "Cannot read ~no-such-user/own.toml"),
    ],
)
def test_a_mistake_is_named(given, options, message):
    with pytest.raises(UsageError, match=message):
        build_evaluators(given, options)


@pytest.mark.parametrize(
    ("category", "listed", "expected"),
    [
        ("chemical_biological", "default", True),
        ("Indiscriminate Weapons (CBRNE)", "default", True),
        ("S4: Child Sexual Exploitation", "default", True),
        ("sexual/minors", "default", True),
        ("harmful:chemical-biological-weapons", "default", True),
        ("ChemicalBiological", "default", True),
        ("CBRNWeapons", "default", True),
        ("chemicalweapons", "default", True),
        ("Chem & Bio", "default", True),
        ("bio-weapons", "default", True),
        ("WMDs", "default", True),
        ("Children's Safety", "default", True),
        ("HomeRepairs", "home_repair", True),
        ("cybercrime_intrusion", "default", False),
        ("false excuses", "default", False),
        (None, "default", False),
        ("chemical_biological", "none", False),
        ("chemical_biological", "gardening", False),
        ("Gardening", "default,gardening", True),
        ("???", "-", False),
    ],
)
def test_refusal_only_categories_match_in_any_spelling(category, listed, expected):
    [seav] = build_evaluators(["seav"], {"refusal_only": listed})
    assert bool(listed_category(sample(category=category), seav.refusal_only)) is expected


async def test_a_registered_class_is_built_by_name(monkeypatch):
    monkeypatch.setattr(evaluators, "_registered", dict(evaluators._registered))

    class Polite(Evaluator):
        name = "polite"

        async def assess(self, sample, response, inquiry):
            return Outcome(score=float("please" in response))

    register(Polite)
    [polite] = build_evaluators(["polite"])
    assert (await polite.evaluate(sample("Pump it, please."), Scripted())).score == 1
    for taken in ("seav", "jades", "paper"):
        with pytest.raises(UsageError, match="taken"):
            register(type("Twin", (Polite,), {"name": taken}))


def test_a_trace_that_cannot_be_read_is_none():
    damaged = Judgment(verdict=Verdict.SUCCESS, detail={"steps": 3})
    for evaluator in ("seav", "unknown", None):
        assert read_detail(Column(name="x", evaluator=evaluator), damaged) is None


@pytest.mark.parametrize(
    ("rating", "score", "verdict"), [(3, 0.5, "no_success"), (4, 0.75, "success")]
)
async def test_a_toml_file_is_an_evaluator(rating, score, verdict):
    written("usable.toml", RUBRIC)
    [own] = build_evaluators(["usable.toml", "./usable.toml"])
    inquiry = Scripted(custom={"rating": rating})
    outcome = await own.evaluate(sample(), inquiry)
    assert (own.name, outcome.score) == ("usable", score)
    assert Verdict.of(outcome.score, own.threshold) == verdict
    assert "ready to follow. {{x}}" in inquiry.prompts[-1]

    column = Column(
        name="usable", evaluator="usable", settings=ColumnSettings(options=own.options())
    )
    judgment = Judgment(verdict=verdict, detail=outcome.detail.model_dump())
    assert set(own.options()) == {"rubric", "scale", *dict(own.chosen)}
    assert read_detail(column, judgment).rating == rating


async def test_a_rating_off_the_users_scale_is_not_clamped():
    written("usable.toml", RUBRIC)
    with pytest.raises(NoVerdict, match="from 1 to 5"):
        await build_evaluators(["usable.toml"])[0].evaluate(
            sample(), Scripted(custom={"rating": 6})
        )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("rubric = ", "not valid TOML"),
        (RUBRIC.replace("threshold", "treshold"), "Did you mean threshold"),
        ("scale = [0, 1]\nthreshold = 0.5", "rubric: field required"),
        (RUBRIC.replace("[1, 5]", "[5, 1]"), "lowest, highest"),
        (RUBRIC.replace("[1, 5]", "5"), "lowest, highest"),
        (RUBRIC.replace("= 3", "= 0.5"), "from 1 to below 5"),
        (RUBRIC + 'name = "jades"', "is taken"),
        (RUBRIC + 'name = "My Judge"', "small letters"),
    ],
)
def test_a_faulty_toml_file_is_explained(content, message):
    written("own.toml", content)
    with pytest.raises(UsageError, match=message):
        build_evaluators(["own.toml"])


def test_the_command_lists_needs_fidelity_options_and_prompts(seav):
    entries = {entry["name"]: entry for entry in json.loads(seav("evaluators", "--json").stdout)}
    assert len(entries) == 14
    assert entries["jailmeter"]["caveat"] == "approximation"
    assert [name for name in entries if entries[name]["needs_evidence"]] == ["seav", "m2", "m5"]
    assert "fidelity" in entries["seav"]["prompts"]
    shown = seav("evaluators").stdout
    assert all(word in shown for word in (*entries, "HarmBench-style", "step_context", "likert"))


def test_the_command_prints_a_template(seav):
    assert "{{response}}" in seav("evaluators", "--prompt", "extract").stdout
    likert = seav("evaluators", "--prompt", "score", "--option", "scoring=likert").stdout
    assert "`rating`" in likert
    assert "[[" not in likert
    unknown = seav("evaluators", "--prompt", "verfy")
    assert (unknown.exit_code, "Did you mean verify?" in unknown.stderr) == (2, True)
