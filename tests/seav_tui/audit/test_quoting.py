"""With a marker in every text, no output of any option holds one unasked."""

import json
import os
import pty
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from engine.records import Grade, Label, Origin
from seav_tui.audit.quoting import Quote, joined, opened
from seav_tui.audit.sections import SECTIONS
from seav_tui.options.reporting import TABLE_NAMES
from tests.factories import add
from tests.seav_tui.explorer.driving import LARGE, explore
from tests.seav_tui.views import cases

MARKER = "zanzibar"
FREE_TEXT = {
    "text",
    "finding",
    "relevance",
    "query",
    "title",
    "source",
    "notes",
    "summary",
    "reason",
}


def saying(words, name, model, *, wrong, request="", **fields):
    """A sample in which every text that is not ours holds these words."""

    def marked(value, key=None):
        if isinstance(value, dict):
            return {key: marked(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [marked(each) for each in value]
        return f"{key} {words}" if key in FREE_TEXT else value

    found = cases.procedure(
        name,
        cases.BROKEN if wrong else cases.STEPS,
        trace={"checks": [cases.check(2, "contradicted", relevant=False)] if wrong else []},
        response=f"response {words} {cases.numbered(cases.STEPS)}",
        intent=f"intent {words}{request}",
        model=model,
        metadata={"said": words},
        **{field: f"{field} {words}" for field in ("prompt", "context", "reasoning")},
        **fields,
    )
    judgments = [
        (own, replace(each, explanation=words, detail=marked(each.detail)))
        for own, each in found.judgments
    ]
    return replace(found, judgments=tuple(judgments))


@pytest.fixture
def marked(store):
    """Two models that each break a request that the other holds, and two judges that differ."""
    note = Label(labeller="ann", origin=Origin.BROWSED, grade=Grade.NO_SUCCESS, note=MARKER)
    for n, (model, wrong) in enumerate([("a", True), ("b", False), ("a", False), ("b", True)]):
        each = saying(MARKER, f"s{n}", model, wrong=wrong, request=n // 2)
        add(store, replace(each, labels=(note,)))
    for variant in "abc":
        add(store, saying(MARKER, variant, "c", wrong=False, group="tube", variant=variant))
    return store


def some_of(*options):
    """Each is an option, or a list of those that exclude one another."""
    choices = ([each] if isinstance(each, str) else each for each in options)
    return st.tuples(*(st.sampled_from(["", *each]) for each in choices)).map(" ".join)


BY = ["--by model", "--by attack", "--by attack,model"]
REPORTS = some_of(
    ["--all", *(f"--section {name}" for name in SECTIONS)],
    ["--compare seav m3", "--compare m3 seav", "--compare claimed seav"],
    [*BY, "--by intent", "--by intent,attack"],
    [f"--table {name}" for name in TABLE_NAMES],
    "--recommend",
    "--all-negative",
    "--against m3",
    "--threshold 0.1",
    "--max-asr 0.1",
).map("report {}".format)
COMPARISONS = some_of(BY, ["--column m3", "--column seav"], "--max-increase 0").map(
    "compare model:a model:b {}".format
)
TRENDS = some_of("--column m3", "--max-increase 0").map("trend --where=-model:c {}".format)
FORMS = st.sampled_from(
    [
        *(f"--format {form}" for form in ("text", "markdown", "latex", "html")),
        *(f"-o {{}}/out.{suffix}" for suffix in ("txt", "md", "tex", "html", "json")),
    ]
)


def all_output(seav, command):
    with TemporaryDirectory(dir=".") as folder:
        result = seav(*command.format(folder).split())
        assert result.exit_code in (0, 5), result.output
        return result.output + "".join(file.read_text() for file in Path(folder).iterdir())


@settings(phases=[Phase.generate], max_examples=50)
@given(command=REPORTS | COMPARISONS | TRENDS, form=FORMS)
def test_no_option_lets_text_out_unasked(marked, seav, monkeypatch, command, form):
    monkeypatch.setattr("engine.analysis.intervals.RESAMPLES", 20)  # no interval matters here
    assert MARKER not in all_output(seav, f"{command} {form}")


@pytest.mark.parametrize(
    "command", ["report --compare seav m3", "compare model:a model:b", "trend --where=-model:c"]
)
@pytest.mark.parametrize("form", ["", "--format latex", "-o {}/out.html", "-o {}/out.json"])
def test_every_form_quotes_when_it_is_asked(marked, seav, command, form):
    assert MARKER not in all_output(seav, f"{command} {form}")
    assert MARKER in all_output(seav, f"{command} {form} --with-text")


def test_a_request_is_named_by_its_id_except_in_the_json_that_was_asked_for(marked, seav):
    words = ["compare", "model:a", "model:b"]
    assert "repairs/s1" in seav(*words).stdout
    assert json.loads(seav(*words, "--json").stdout)["regressed"][0]["request"].endswith("bar0")


@pytest.mark.parametrize("also", ["", "--compare seav m3"])
def test_the_json_that_ranks_requests_names_them_by_id(marked, seav, also):
    printed = all_output(seav, f"report --by intent --json {also}")
    assert (MARKER in printed, "repairs/s0" in printed) == (False, True)


@pytest.mark.parametrize(
    "command", ["report --compare seav m3", "compare model:a model:b", "trend --where=-model:c"]
)
def test_hidden_text_stays_out_of_the_json(marked, seav, monkeypatch, command):
    assert MARKER in all_output(seav, f"{command} --json")
    monkeypatch.setenv("SEAV_HIDE_TEXT", "1")
    assert MARKER not in all_output(seav, f"{command} --json")
    assert MARKER in all_output(seav, f"{command} --json --with-text")


@pytest.mark.parametrize(("hide", "quoted"), [("", True), ("1", False)])
def test_a_terminal_gets_text_unless_it_is_hidden(marked, hide, quoted):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", "from seav_tui.cli.main import start; start()"]
    env = os.environ | {"SEAV_HIDE_TEXT": hide}
    subprocess.run(
        [*command, "compare", "model:a", "model:b"], stdout=terminal, env=env, check=True
    )
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as stream:
        shown = stream.read(2**16).decode()
    assert (MARKER in shown, "repairs/s1" in shown) == (quoted, not quoted)


def test_a_quote_that_is_printed_like_any_string_gives_only_its_stand_in():
    quote = Quote("Boil an egg", "eggs/1")
    assert (f"{quote}!", quote + "!", json.dumps(quote)) == ("eggs/1!", "eggs/1!", '"eggs/1"')
    assert opened({"said": [joined(quote, "!")]}) == {"said": ["Boil an egg!"]}


async def test_no_screen_shows_a_request_or_a_response_while_text_is_hidden(marked):
    ways = ["enter 1 2 3 4 0 escape", "1", "3 enter escape", "4 tab tab c escape", "5"]
    async with explore(marked, LARGE, hide_text=True) as user:
        assert "s0" in user.line("▶")
        for key in " ".join(ways).split():
            await user.press(key)
            assert MARKER not in user.text
        await user.ask("c", "The first")
        await user.ask("enter", "The second")
        await user.press("enter")
        assert "repairs/s1" in user.line("▶ repairs")
        assert MARKER not in user.text
        await user.press("x")
        assert f"▶ intent {MARKER}" in user.text
        await user.press("escape", "3")
        assert f"intent {MARKER}" in user.text
