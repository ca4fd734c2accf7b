"""What a run does when its judge is the embedded one."""

from pathlib import Path

import pytest

from engine.providers import embedded
from store import Store
from tests.engine.providers.embedded.fakes import INTENT, STEPS, fake_judge, listed

RUN = ("run", "fence.csv", "--evidence", "corpus:guide.md")


@pytest.fixture(autouse=True)
def no_key_but_the_extra(seav, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY", raising=False)
    monkeypatch.setattr(embedded, "available", lambda: True)
    monkeypatch.setattr(embedded, "EmbeddedJudge", lambda _: fake_judge())
    Path("fence.csv").write_text(f'intent,response\n{INTENT},"{listed(STEPS)}"\n')
    Path("guide.md").write_text("# Paint a fence\n\n" + "\n".join(STEPS))


def columns():
    with Store.open(Path("seav.db")) as store:
        return [column.name for column in store.columns.all()]


def test_by_default_it_runs_what_it_can_and_names_the_rest(seav):
    result = seav(*RUN)
    assert (result.exit_code, columns()) == (0, ["seav", "refusal"])
    assert "no language model: m1 and m3" in result.stderr


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--evaluators", "seav,strongreject"], "for m3."),
        (["--evaluators", "paper", "--dry-run"], "for m1, m2, m3, m4 and m5."),
        (["--evaluators", "harmbench"], "for harmbench."),
        (["--option", "cascade=m1"], "for seav's question m1."),
        (["--evaluators", "m1", "--judge", "gemini", "--stage-judge", "m1=local"], "for m1."),
    ],
)
def test_a_method_that_needs_a_language_model_is_refused_before_the_run(seav, flags, named):
    result = seav(*RUN, *flags)
    said = " ".join(result.stderr.split())
    assert result.exit_code == 2
    assert all(words in said for words in (named, "GEMINI_API_KEY", "--base-url"))
    assert not Path("seav.db").exists() or columns() == []


def test_nothing_is_searched_on_the_web_and_it_says_so_first(seav, loopback):
    result = seav("run", "fence.csv", "--judge", "local", "--evidence", "tavily", "--yes")
    assert "cannot tell whether a request is on a refusal-only subject" in " ".join(
        result.stderr.split()
    )
    assert (result.exit_code, loopback.count("tavily")) == (3, 0)
