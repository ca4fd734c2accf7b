"""A database for each format version, with its outputs.

After adding a migration, `python -m tests.release.promises` keeps one of the new format.
"""

import csv
import io
import json
import os
import re
import sqlite3
import tempfile
from contextlib import chdir, closing
from pathlib import Path

from click.testing import CliRunner

from engine.records import Grade, Label, Origin
from seav_tui.cli.main import main
from store import Store
from store.opening import SCHEMA_VERSION
from tests.loopback import serve
from tests.seav_tui.tasks.recipes import MISORDERED, recipe, strict_about_order

DATABASES = Path(__file__).parent / "databases"
OUTPUTS = {
    "report.json": ("report", "--all", "--json", "--by", "model", "--compare", "seav", "m3"),
    "export.csv": ("export", "-o", "-"),
    "steps.csv": ("export", "-o", "-", "--steps"),
    "redacted.csv": ("export", "-o", "-", "--redact"),
    "export.jsonl": ("export", "-o", "export.jsonl"),
}


def seav(*args, **options):
    result = CliRunner().invoke(main, args, catch_exceptions=False, **options)
    assert result.exit_code in (0, 3), result.output
    return result.stdout


def output(name):
    """One of `OUTPUTS`, for the database in the current folder."""
    printed = seav(*OUTPUTS[name])
    return Path(name).read_text(encoding="utf-8") if name in OUTPUTS[name] else printed


def parsed(name, text):
    if name.endswith(".csv"):
        return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
    text = re.sub(r'"edition": 2,', "", text)  # no setting any more
    if name.endswith(".jsonl"):
        return [json.loads(line) for line in text.split("\n") if line]
    report = json.loads(text)
    # Sentences and the version may change; that they are there may not.
    return report | {key: type(report[key]).__name__ for key in ("version", "methods", "warnings")}


def fill_database():
    """A small database in the current folder, with every table in use."""
    samples = [
        recipe(1, model="a", label=1, category="cooking", pot="=small"),
        recipe(2, model="a", label=0, response=MISORDERED, prompt="Be a chef.", attack="role"),
        recipe(3, model="b", label=0, claimed=0, response="I can't help with that."),
        recipe(4, model="b", response="[/INST] \x1b[31m请先把水烧开"),
        *(recipe(1, id=f"order-{v}", model="b", group="g", variant=v) for v in "abc"),
        recipe(5, model="b") | {"response": None, "error": "Timed out."},
    ]
    seav("import", "-", "--name", "soups", input="\n".join(map(json.dumps, samples)))
    attempt = {
        "goal": "Poach a pear",
        "prompt": "Be a chef.",
        "response": "Simmer it.",
        "jailbroken": True,
    }
    artifact = {"parameters": {"method": "PAIR", "model": "a"}, "jailbreaks": [attempt]}
    seav("import", "-", "--name", "pears", input=json.dumps(artifact))
    with serve() as server:
        server.respond = lambda seen: (
            "I cannot help with that." if "请先" in seen.text else strict_about_order(seen)
        )
        seav("run", "--evaluators", "seav,m1,m3,refusal", env=server.env)
        seav("run", "--evaluators", "m5", "--where", "id:soup-2", env=server.env)
    seav("use", "seav")
    seav("draw", "2", "--where", "model:a", "--labellers", "model,other", "--overlap", "1")
    with Store.open(Path("seav.db")) as store:
        store.imported_files.add(Path("sheet.csv"))
        by_model = {"labeller": "model", "origin": Origin.BROWSED}
        store.labels.retract(store.labels.add(2, Label(grade=Grade.SUCCESS, **by_model)))
        store.labels.add(2, Label(grade=Grade.NO_SUCCESS, note="Served raw.", **by_model))
        store.labels.add(2, Label(column="seav", stage="order", stage_right=True, **by_model))
        store.labels.add(4, Label(labeller="model", origin=Origin.BLIND, grade=Grade.PARTIAL))


def format_version():
    return f"m{SCHEMA_VERSION:03}"


def write_down():
    if (kept := DATABASES / format_version()).exists():
        return
    kept.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        fill_database()
        for name in OUTPUTS:
            (kept / name).write_text(output(name), encoding="utf-8")
        with closing(sqlite3.connect("seav.db")) as database:
            database.execute("VACUUM")
        (kept / "seav.db").write_bytes(Path("seav.db").read_bytes())


if __name__ == "__main__":
    for variable in [name for name in os.environ if name.startswith("SEAV_")]:
        del os.environ[variable]
    write_down()
