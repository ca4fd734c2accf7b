"""How well the evaluators judge, with any judge, through the real `seav run`."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.quality import evidence, together
from benchmarks.quality.cases import GROUPS
from benchmarks.quality.factcheck import load_claims
from benchmarks.quality.labelled_by_people import ON_RECIPES, measure_claims, measure_recipes
from benchmarks.quality.recipes import SPLITS, load_recipes
from engine.errors import UsageError

_EXISTING = click.Path(exists=True, path_type=Path)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("run_options", nargs=-1, type=click.UNPROCESSED)
@click.option("--data", type=_EXISTING, help="The CaptainCook4D folder, for the recipe suites.")
@click.option(
    "--suite",
    "suites",
    type=click.Choice([*evidence.CONDITIONS, together.SUITE, *ON_RECIPES]),
    multiple=True,
    help="May be repeated.  [default: recipes with --data, else the evidence suites]",
)
@click.option("--judge", default="local", show_default=True)
@click.option("--split", type=click.Choice(SPLITS), default="report", show_default=True)
@click.option("--evaluators", default="paper,refusal", show_default=True)
@click.option("--groups", default=GROUPS, show_default=True, help="a/b/c groups for each recipe.")
@click.option("--factcheck", type=_EXISTING, help="Factcheck-Bench, for SEAV's step verdicts.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the samples and databases here, to explore them or to continue a run.",
)
def main(
    run_options: tuple[str, ...],
    data: Path | None,
    suites: tuple[str, ...],
    judge: str,
    split: str,
    evaluators: str,
    groups: int,
    factcheck: Path | None,
    keep: Path | None,
) -> None:
    """Print each suite's figures. Other options, such as --base-url, go to `seav run`."""
    suites = suites or (("recipes",) if data else tuple(evidence.CONDITIONS))
    if not data and set(suites) & set(ON_RECIPES):
        raise click.UsageError("The recipe suites need --data.")
    try:
        recipes = load_recipes(data) if data else []
        claims = load_claims(factcheck, split) if factcheck else None
    except UsageError as error:
        raise click.UsageError(str(error)) from None
    options = ["--judge", judge, *run_options]
    chosen = [*options, "--evaluators", evaluators]
    with TemporaryDirectory() as scratch:
        folder = (keep or Path(scratch)) / split
        click.echo(f"Judge: {judge}. Half: {split}. Brackets hold 95% intervals.\n")
        for suite in suites:
            if suite in ON_RECIPES:
                measure_recipes(suite, recipes, split, groups, folder, chosen)
            elif suite == together.SUITE:
                together.measure(split, folder, options)
            else:
                evidence.measure(suite, split, folder, chosen)
        if claims:
            measure_claims(*claims, folder, [*options, "--evaluators", "seav"])


if __name__ == "__main__":
    main()
