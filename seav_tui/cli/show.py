"""`seav show`: one sample's whole pipeline."""

from dataclasses import replace
from pathlib import Path

import click

from seav_tui.cli.flags import db_option, json_option


@click.command("show")
@click.argument("sample", metavar="[DATASET/]ID")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME",
    help="Only this column's judgment. May be repeated.",
)
@click.option("--prompts", is_flag=True, help="Add every exact prompt and raw reply.")
@click.option(
    "--svg",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    metavar="FILE",
    help="Print nothing, and write the graph of its steps to this file.",
)
@click.option("--with-text", is_flag=True, help="Put each step's text in the SVG.")
@json_option
@db_option
def command(
    sample: str,
    columns: tuple[str, ...],
    prompts: bool,
    svg: Path | None,
    with_text: bool,
    as_json: bool,
    db: Path,
) -> None:
    """Print one sample with every stage of its judgments."""

    from seav_tui.cli.output import console, notice, print_json
    from store import Store

    if svg and (prompts or as_json):
        raise click.UsageError("--svg goes with neither --prompts nor --json.")
    if with_text and not svg:
        raise click.UsageError("--with-text is for --svg.")
    with Store.open(db) as store, store.snapshot():
        for name in columns:
            store.columns.id_of(name)
        record = store.record(store.samples.resolve(sample))
        if columns:
            chosen = tuple(each for each in record.judgments if each[0].name in columns)
            record = replace(record, judgments=chosen)
        if svg:
            from seav_tui.render.graph import write_graph

            column = write_graph(store, svg, record, with_text=with_text)
            notice(f"Wrote the graph that {column} found to {svg}.")
            return

    if as_json:
        from engine.exchange.as_json import record_to_json

        print_json(record_to_json(record))
    else:
        from seav_tui.views.pipeline import printout

        console().print(printout(record, prompts=prompts), crop=False)
