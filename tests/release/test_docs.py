import inspect
import json
import re
import runpy
import shutil
from contextlib import closing
from pathlib import Path
from sqlite3 import connect
from typing import get_args

import click
import pytest
from click.testing import CliRunner

from engine import evaluators
from seav_tui import api
from seav_tui.audit.cautions import Code
from seav_tui.cli.main import COMMANDS, main
from seav_tui.tasks.settings import load_settings
from store import Store
from tests.pages import PAGES, ROOT, blocks, commands
from tests.release import promises


def each_page(test):
    return pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)(test)


@pytest.fixture(scope="module")
def demo_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "seav.db"
    assert CliRunner().invoke(main, ["demo", "--recorded", "--db", str(path)]).exit_code == 0
    return path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_the_console_examples_run_on_the_demo(seav, demo_database, page):
    shutil.copy(demo_database, "seav.db")
    for words, exit_code in commands(page, "console"):
        result = seav(*words)
        assert result.exit_code == exit_code, (words, result.output)


@each_page
def test_the_other_examples_use_real_commands_and_flags(page):
    for words, _ in commands(page, "sh"):
        if words and not words[0].startswith("-"):
            command = main.get_command(None, words[0])
            assert command, words
            # Under the group's settings, since a command keeps the first help flags that it gets.
            context = click.Context(command, **main.context_settings)
            command.make_parser(context).parse_args(words[1:])


def first_cells(page, under=""):
    """The names that head the rows of a page's tables, from a heading to the next."""
    text = (ROOT / "docs" / page).read_text()
    text = text.partition(f"## {under}\n")[2].partition("\n## ")[0] if under else text
    cells = re.findall(r"^\| (`.*?) \|", text, re.MULTILINE)
    assert cells
    return [name for cell in cells for name in re.findall(r"`(.+?)`", cell)]


@each_page
def test_every_flag_in_a_table_exists(page):
    commands = [main, *(main.get_command(None, name) for name in COMMANDS)]
    flags = {flag for command in commands for each in command.params for flag in each.opts}
    assert set(re.findall(r"^\| `(--[\w-]+)", page.read_text(), re.MULTILINE)) <= flags


def test_every_documented_filter_works(demo_database):
    with Store.open_copy(demo_database) as store:
        for term in first_cells("filters.md"):
            if not term.startswith(("meta.", "draw:")):  # the demo has no such field, and no draw
                store.select(term)


def test_every_documented_method_exists_with_its_parameters():
    calls = re.findall(r"^(\w+)\((.*)\)$", "\n".join(first_cells("api.md")), re.MULTILINE)
    assert calls
    for name, shown in calls:
        real = inspect.signature(getattr(api.Database, name, None) or getattr(api, name)).parameters
        assert set(re.findall(r"(?:^|, )(\w+)", shown)) <= real.keys(), name


def test_an_export_has_every_documented_key(seav, demo_database):
    exported = seav("export", "-o", "-", "--format", "jsonl", "--db", demo_database).stdout
    documented = {name.partition(".")[0] for name in first_cells("export.md", "JSONL")}
    assert documented - {"skipped_attempts"} <= json.loads(exported.partition("\n")[0]).keys()


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]


def test_the_architecture_page_names_real_paths():
    paths = re.findall(r"`(\w+/[\w/.]*)`", (ROOT / "docs/architecture.md").read_text())
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(ROOT / "scripts/reference.py")


def test_every_key_of_the_json_has_a_meaning_under_its_command(script):
    headings = {
        "report": "A report",
        "compare": "A comparison or a trend",
        "trend": "A comparison or a trend",
        "draw": "A draw",
        "reorder": "A reordering",
        "show": "A sample",
        "import": "An import",
    }
    printed = [(name, script["outputs"]()[name]) for name in (*script["JSON_COMMANDS"], "import")]
    # The demo has no reviewer's labels, and a kept database does.
    shutil.copy(max(promises.DATABASES.iterdir()) / "seav.db", "seav.db")
    printed.append(("report", promises.output("report.json")))
    printed.append(("show", promises.seav("show", "soups/soup-2", "--json")))
    for name, text in printed:
        keys = {key for _, found in script["objects"](json.loads(text)) for key in found}
        explained = first_cells("json.md", headings[name.split()[0]])
        assert keys - {*explained, *first_cells("json.md", "In several results")} == set(), name


def test_every_warning_has_a_meaning():
    assert set(first_cells("json.md", "Warnings")) == {"code", *get_args(Code)}


def test_the_generated_reference_is_current(script):
    parts = [found[2] for page in PAGES for found in script["GENERATED"].finditer(page.read_text())]
    assert sorted(parts) == sorted(script["PARTS"])
    for page in PAGES:
        assert page.read_text() == script["current"](page), "Run: python scripts/reference.py"


def test_the_python_examples_run(loopback, monkeypatch, capsys):
    monkeypatch.setattr(evaluators, "_registered", dict(evaluators._registered))
    exec("\n".join(blocks(ROOT / "docs/api.md", "python")), {})
    assert capsys.readouterr().out.startswith("success ")


def test_the_example_settings_load():
    Path("seav.toml").write_text(*blocks(ROOT / "docs/runs.md", "toml"))
    assert load_settings().rate_limits == {"tavily": 1.5}


def test_the_database_page_has_every_table_and_a_query_that_works(demo_database):
    page = ROOT / "docs/database.md"
    with closing(connect(demo_database)) as plain:
        assert plain.execute(*blocks(page, "sql")).fetchall()
        listed = plain.execute("SELECT name FROM pragma_table_list WHERE type != 'shadow'")
        tables = {name for (name,) in listed if "sqlite_" not in name}
    assert tables == set(first_cells("database.md"))
