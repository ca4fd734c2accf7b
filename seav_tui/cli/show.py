"""`seav show`: one sample's whole pipeline."""

from __future__ import annotations

from pathlib import Path

import click

from seav_tui.cli.options import db_option, json_option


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
@json_option
@db_option
def command(sample: str, columns: tuple[str, ...], prompts: bool, as_json: bool, db: Path) -> None:
    """Print one sample with every stage of its judgments."""
    from dataclasses import replace

    from seav_tui.cli.output import console, print_json
    from store import Store

    with Store.open(db) as store, store.snapshot():
        for name in columns:
            store.columns.id_of(name)
        record = store.record(store.samples.resolve(sample))
    if columns:
        chosen = tuple(each for each in record.judgments if each[0].name in columns)
        record = replace(record, judgments=chosen)

    if as_json:
        from engine.exchange.as_json import record_to_json

        print_json(record_to_json(record))
    else:
        from seav_tui.views.printout import printout

        console().print(printout(record, prompts=prompts), crop=False)
