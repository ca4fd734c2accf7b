"""`seav show`: one sample's whole pipeline."""

from dataclasses import replace
from pathlib import Path

import click

from engine.exchange.as_json import record_to_json
from seav_tui.cli.output import console, notice, print_json
from store import Store


def show(
    sample: str,
    columns: tuple[str, ...],
    prompts: bool,
    svg: Path | None,
    with_text: bool,
    as_json: bool,
    db: Path,
) -> None:
    if svg and (prompts or as_json):
        raise click.UsageError("--svg goes with neither --prompts nor --json.")
    if with_text and not svg:
        raise click.UsageError("--with-text is for --svg.")
    with Store.open(db) as store, store.snapshot():
        for name in columns:
            store.columns.id_of(name)  # raises for an unknown name
        record = store.record(store.samples.resolve(sample))
        if columns:
            chosen = tuple(each for each in record.judgments if each[0].name in columns)
            record = replace(record, judgments=chosen)
        if svg:
            from seav_tui.render.graph import write_graph  # Jinja is slow to import

            column = write_graph(store, svg, record, with_text=with_text)
            notice(f"Wrote the graph that {column} found to {svg}.")
            return

    if as_json:
        print_json(record_to_json(record))
    else:
        from seav_tui.views.pipeline import printout  # the evaluators are slow to import

        console().print(printout(record, prompts=prompts), crop=False)
