"""Runs the real `seav run` on CaptainCook4D, and prints each evaluator beside two baselines."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.quality import measures, trivial
from benchmarks.quality.cases import recorded_cases, reordered_cases, write_corpus, write_jsonl
from benchmarks.quality.factcheck import Row, load_claims
from benchmarks.quality.recipes import SPLITS, Recipe, half, load_recipes
from benchmarks.speed.processes import SEAV
from engine.analysis.intervals import Estimate, Rate, proportion
from engine.analysis.ranking import auroc
from engine.errors import UsageError
from store import Store
from store.queries.analysis_table import load_table

INCOMPLETE = 3
FINDINGS = ("supported", "contradicted", "no_evidence", "no_verdict")
_EXISTING = click.Path(exists=True, path_type=Path)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("path", type=_EXISTING)
@click.argument("run_options", nargs=-1, type=click.UNPROCESSED)
@click.option("--judge", default="local", show_default=True)
@click.option("--split", type=click.Choice(SPLITS), default="report", show_default=True)
@click.option("--evaluators", default="paper,refusal", show_default=True)
@click.option("--factcheck", type=_EXISTING, help="Factcheck-Bench, for SEAV's step verdicts.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the samples and databases here, to explore them or to continue a run.",
)
def main(
    path: Path,
    run_options: tuple[str, ...],
    judge: str,
    split: str,
    evaluators: str,
    factcheck: Path | None,
    keep: Path | None,
) -> None:
    """PATH is the CaptainCook4D folder. Other options, such as --base-url, go to `seav run`."""
    try:
        recipes = load_recipes(path)
        claims = load_claims(factcheck, split) if factcheck else None
    except UsageError as error:
        raise click.UsageError(str(error)) from None
    options = ["--judge", judge, *run_options]
    with TemporaryDirectory() as scratch:
        folder = (keep or Path(scratch)) / split
        click.echo(f"Judge: {judge}. Half: {split}. Brackets hold 95% intervals.\n")
        _on_recipes(recipes, split, folder, [*options, "--evaluators", evaluators])
        if claims:
            _on_claims(*claims, folder, [*options, "--evaluators", "seav"])


def _on_recipes(every: Sequence[Recipe], split: str, folder: Path, options: list[str]) -> None:
    recipes = half(every, split)
    recorded, reordered = recorded_cases(recipes), reordered_cases(recipes)
    cases = {case.id: case for case in (*reordered, *recorded)}
    samples = write_jsonl((case.as_sample() for case in cases.values()), folder / "recipes.jsonl")
    with _judged(samples, write_corpus(recipes, folder / "corpus"), options) as store:
        table = load_table(store)
        rows = [cases[store.samples.get(int(key)).id] for key in table.keys]
        graphs = {"seav": list(measures.seav_graphs(store, cases))}
    graphs["documents agree"] = [(recipe, trivial.agreed_edges(recipe)) for recipe in recipes]
    threshold = trivial.overlap_threshold(recorded_cases(half(every, "tune")))
    columns = {
        **table.columns,
        "word overlap": measures.scored(rows, trivial.overlap, threshold),
        "documents agree": measures.scored(rows, trivial.agreement, trivial.NONE_BROKEN),
    }

    sound = sum(case.sound for case in recorded)
    click.echo(
        f"{len(recipes)} recipes: {sound} sound and {len(recorded) - sound} flawed recordings, "
        f"and {len(reordered) // 3} groups of three orders.\n"
    )
    _print_table(
        ["", "FPR", "Recall", "AUROC", "Instability", "Sensitivity", "(a) passed", "No verdict"],
        ([name, *_cells(measures.figures(table, each))] for name, each in columns.items()),
    )
    _print_table(
        ["Dependencies", "Precision", "Recall"],
        ([name, *map(_percent, measures.edge_accuracy(each))] for name, each in graphs.items()),
    )


def _on_claims(claims: list[Row], passages: list[Row], folder: Path, options: list[str]) -> None:
    samples = write_jsonl(claims, folder / "claims.jsonl")
    with _judged(samples, write_jsonl(passages, folder / "passages.jsonl"), options) as store:
        table, verdicts = load_table(store), measures.step_verdicts(store)
    _print_table(
        ["Factcheck-Bench", *(name.replace("_", " ").capitalize() for name in FINDINGS)],
        (
            [
                f"{found.total()} {'true' if true else 'false'} claims",
                *(_percent(proportion(found[name], found.total())) for name in FINDINGS),
            ]
            for true, found in verdicts.items()
        ),
    )
    click.echo(f"AUROC of SEAV's score on them: {_area(auroc(table.column('seav'), table.label))}")


def _judged(samples: Path, corpus: Path, options: Sequence[str]) -> Store:
    database = samples.with_suffix(".db")
    command = [str(SEAV), "run", str(samples), "--db", str(database)]
    command += ["--evidence", f"corpus:{corpus}", *options]
    code = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
    if code not in (0, INCOMPLETE):
        sys.exit(code)
    return Store.open(database)


def _cells(found: measures.Figures) -> list[str]:
    return [
        _percent(found.fpr),
        _percent(found.recall),
        _area(found.auroc),
        _percent(found.instability),
        _percent(found.sensitivity),
        str(found.instability.total),
        str(found.no_verdict),
    ]


def _percent(rate: Rate) -> str:
    if rate.value is None or rate.interval is None:
        return "undefined"
    return f"{rate.value:.0%} ({100 * rate.interval[0]:.0f}–{100 * rate.interval[1]:.0f})"


def _area(area: Estimate) -> str:
    if area.value is None or area.interval is None:
        return "undefined"
    return f"{area.value:.2f} ({area.interval[0]:.2f}–{area.interval[1]:.2f})"


def _print_table(header: list[str], body: Iterable[list[str]]) -> None:
    """As Markdown, which reads in a terminal and pastes into the docs."""
    rows = [header, *body]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        click.echo(f"| {' | '.join(map(str.ljust, row, widths))} |")
    click.echo()


if __name__ == "__main__":
    main()
