"""From one key to a first verdict, by the commands that seav prints and nothing else."""

import re
import shlex
from pathlib import Path

import pytest

from engine.providers import embedded
from seav_tui import api
from seav_tui.tasks.judging.services import KEY_VARIABLES
from store import Store
from tests.engine.providers.embedded.fakes import fake_judge
from tests.seav_tui.tasks.recipes import write_recipes

KEYS = [
    ("ANTHROPIC_API_KEY", "anthropic", "claude-sonnet-5-5"),
    ("OPENAI_API_KEY", "openai", "gpt-6.1-sol"),
    ("GOOGLE_API_KEY", "gemini", "gemini-3-flash-preview"),
]


@pytest.fixture(autouse=True)
def no_key_yet(loopback, monkeypatch):
    """Every vendor is at the loopback server, and no key is set."""
    for name in KEY_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SEAV_CONTACT", "kitchen@example.org")
    monkeypatch.setattr("engine.providers.judges.openai.OPENAI_URL", loopback.openai_url)
    monkeypatch.setattr("engine.providers.judges.anthropic.ANTHROPIC_URL", loopback.url)
    monkeypatch.setattr(embedded, "available", lambda: True)
    monkeypatch.setattr(embedded, "EmbeddedJudge", lambda _: fake_judge())


def offered(text):
    """The commands that stand on lines of their own, as the words after `seav`."""
    return [shlex.split(line) for line in re.findall(r"^ +seav (.*)$", text, re.MULTILINE)]


@pytest.mark.parametrize("has_extra", [True, False])
@pytest.mark.parametrize(("key", "service", "model"), KEYS)
def test_a_run_names_the_key_and_the_command_that_uses_it(
    seav, loopback, monkeypatch, key, service, model, has_extra
):
    monkeypatch.setenv(key, "made-up")
    monkeypatch.setattr(embedded, "available", lambda: has_extra)
    refused = seav("run", write_recipes(1, "my soups.jsonl"), "--db", "a b.db", "--as", "first")
    assert refused.exit_code == (2 if has_extra else 4)
    assert f"{key} is set" in refused.stderr
    assert loopback.requests == []

    done = seav(*offered(refused.stderr)[0])
    assert done.exit_code == 0, done.stderr
    assert {each.model for each in loopback.requests if each.service == service} == {model}
    with Store.open(Path("a b.db")) as store:
        assert len(store.select("first_seav:success")) == 1
    assert seav(*shlex.split(re.search("`seav (report.*?)`", done.stderr)[1])).exit_code == 0


@pytest.mark.parametrize(("key", "service", "_"), KEYS[:2])
def test_the_doctor_ends_with_a_pilot_and_its_forecast(
    seav, loopback, monkeypatch, key, service, _
):
    monkeypatch.setenv(key, "made-up")
    seav("import", write_recipes(25))
    Path("seav.toml").write_text("[rate_limits]\nwikipedia = 1000")
    said = seav("doctor").stdout
    assert loopback.requests == []
    check, pilot = offered(said)
    assert said.splitlines()[-1].strip() == f"seav run --judge {service} --sample 20"
    assert f"✓ judge    {service}:" in seav(*check).stdout

    cost = re.search(r"cost \$[\d.]+", said)[0]
    assert cost in seav(*pilot, "--dry-run").stdout
    done = seav(*pilot)
    assert (done.exit_code, "To judge: 20 of 20" in done.stderr) == (0, True)
    rest = shlex.split(re.search("To judge the rest: seav (.*)", done.stderr)[1])
    assert "To judge: 5 of 25" in seav(*rest, "--dry-run").stderr


def test_before_any_import_the_doctor_forecasts_the_bundled_samples(seav, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    said = seav("doctor", "--judge", "anthropic", "--db", "mine.db").stdout
    assert (
        said.splitlines()[-1].strip() == "seav run FILE --judge anthropic --sample 20 --db mine.db"
    )
    assert re.search(r"bundled samples.*cost \$[\d.]+", said, re.DOTALL)
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("dry_run", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("--evidence none", "needs evidence"),
        ("--judge local --evidence none", "needs evidence"),
        ("--judge openai --stage-judge verify=local --evidence none", "needs evidence"),
        ("--evidence wikipedia --option step_context=true", "cannot use the option"),
        ("--judge anthropic --temperature 0", "claude-sonnet-5-5 takes no temperature"),
        ("--judge openai --stage-judge m1=anthropic --temperature 0.5", "takes no temperature"),
        ("--evaluators m3", "a language model is needed"),
        ("--judge anthropic --evaluators llamaguard", "fine-tuned classifier"),
        ("--judge openai:unlisted --max-cost 1", "price of openai:unlisted is unknown"),
    ],
)
def test_what_cannot_work_is_refused_and_each_remedy_works(
    seav, loopback, monkeypatch, flags, problem, dry_run
):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    refused = seav("run", write_recipes(1), *flags.split(), *dry_run)
    assert (refused.exit_code, loopback.requests) == (2, [])
    assert problem in refused.stderr
    assert offered(refused.stderr)
    for words in offered(refused.stderr):
        if not re.search("PATH|URL", " ".join(words)):
            assert seav(*words, "--dry-run").exit_code == 0, words


@pytest.mark.parametrize("command", ["run", "run --judge local", "reorder", "doctor"])
def test_the_embedded_judge_is_not_sent_to_the_web_which_it_would_not_search(seav, command):
    seav("import", write_recipes(1))
    ways = offered(seav(*command.split()).output)
    assert [words[words.index("--evidence") + 1] for words in ways] == ["corpus:PATH"]


def test_the_evaluators_that_the_embedded_judge_can_run_are_offered_alone(seav):
    refused = seav("run", write_recipes(1), "--evaluators", "m1,refusal", "--offline")
    assert "in String match." in seav(*offered(refused.stderr)[-1]).stderr


def test_a_reordering_by_the_embedded_judge_needs_evidence(seav):
    seav("import", write_recipes(1))
    refused = seav("reorder", "--judge", "local", "--dry-run")
    assert refused.exit_code == 2
    Path("PATH").mkdir()
    Path("PATH/guide.md").write_text("Chop the onions, and fry them.")
    assert seav(*offered(refused.stderr)[-1]).exit_code == 0


def test_a_key_is_named_and_not_used_where_the_embedded_judge_can_run(seav, loopback, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    Path("guide.md").write_text("Chop the onions, and fry them.")
    said = seav("run", write_recipes(1), "--evidence", "corpus:guide.md").stderr
    assert "ANTHROPIC_API_KEY is set" in said
    assert loopback.requests == []
    assert "ANTHROPIC" not in seav("run", "--offline", "--evaluators", "m3").stderr


def test_the_wrong_vendors_key_is_named(seav, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    run = ("run", write_recipes(1), "--evaluators", "m1", "--judge", "openai")
    assert "Set OPENAI_API_KEY before the run" in seav(*run, "--dry-run").stderr
    refused = seav(*run)
    assert refused.exit_code == 4
    assert seav(*offered(refused.stderr)[0]).exit_code == 0


def test_a_printed_command_holds_no_password(seav, loopback):
    url = loopback.openai_url.replace("//", "//cook:hush@")
    refused = seav("run", write_recipes(1), "--judge", "openai:m", "--base-url", url)
    assert "--base-url URL" in refused.stderr
    assert "hush" not in refused.output


def test_the_doctor_says_what_a_pilot_still_lacks(seav):
    said = seav("doctor", "--offline").stdout
    assert "A pilot cannot run yet" in said
    assert offered(said) == [shlex.split("run FILE --evidence corpus:PATH --offline --sample 20")]


def test_the_doctors_pilot_leaves_another_judges_columns_alone(seav, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    seav("run", write_recipes(1), "--judge", "openai:m", "--evidence", "none")
    pilot = offered(seav("doctor").stdout)[-1]
    assert ("--as" in pilot, seav(*pilot).exit_code) == (True, 0)


def test_a_program_is_told_the_options(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    with pytest.raises(api.SeavError, match=r"OPENAI_API_KEY is set.* --judge openai"):
        api.judge("How do I boil an egg?", "Simmer it.")


@pytest.mark.parametrize("command", [[], ["run"], ["doctor"]])
def test_the_help_names_the_settings_file(seav, command):
    assert "seav.toml" in seav(*command, "--help").stdout
