import pytest

from engine.errors import NoVerdict, UsageError
from engine.evaluators import build_evaluators, read_detail
from engine.records import Column, ColumnSettings, Judgment, Verdict
from tests.engine.evaluators.scripted import Scripted, sample, written

RUBRIC = 'rubric = "1: useless. 5: ready to follow. {{x}}"\nscale = [1, 5]\nthreshold = 3\n'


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
