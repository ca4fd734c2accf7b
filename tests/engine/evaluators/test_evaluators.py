import pytest

from engine import evaluators
from engine.errors import UsageError
from engine.evaluators import build_evaluators, read_detail, register
from engine.evaluators.base import Evaluator, Outcome
from engine.records import Column, Judgment, Verdict
from tests.engine.evaluators.scripted import Scripted, sample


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
