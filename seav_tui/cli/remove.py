"""`seav remove`: datasets, columns and draws, for good."""

from collections.abc import Iterator
from pathlib import Path

import click

from engine.errors import CapReached, UsageError
from seav_tui.cli.output import can_ask, notice, warn
from seav_tui.display.wording import counted
from store import Store
from store.removal import Removal, finish_removal, holds_any, lock_exclusively, plan_removal
from store.removal import remove as carry_out


def remove(
    datasets: tuple[str, ...], columns: tuple[str, ...], draws: tuple[int, ...], yes: bool, db: Path
) -> None:
    if not (datasets or columns or draws):
        raise click.UsageError(
            "Name what to remove: --dataset NAME, --column NAME or --draw NUMBER."
        )
    with Store.open(db) as store:
        lock_exclusively(store)
        if finish_removal(store):
            notice("Finished an earlier removal, which had been cut short.")
            if not holds_any(store, datasets, columns, draws):
                return  # this command only repeats that one
        removal = plan_removal(store, datasets, columns, draws)
        notice("\n  ".join([f"To remove from {db}:", *_losses(removal)]))
        for dataset, copies in removal.copies.items():
            warn(
                f"The dataset {dataset} stays, and holds {copies:,} reordered copies of these "
                "samples. Name it too to be rid of their text."
            )
        if not yes and not can_ask():
            raise UsageError("Nothing was removed. Off a terminal, add --yes.")
        if not yes and not click.confirm("Remove them? This cannot be undone.", err=True):
            raise CapReached("Nothing was removed.")
        carry_out(store, removal)
    notice("Removed.")


def _losses(removal: Removal) -> Iterator[str]:
    for name, samples in removal.datasets.items():
        yield f"the dataset {name}, with {counted(samples, 'sample')}"
    for name, why in removal.columns.items():
        yield f"the column {name}" + (f", {why}" if why else "")
    for number in removal.draws:
        yield f"draw {number}, whose labels will stay, but no longer correct the ASR"
    if removal.judgments:
        yield counted(removal.judgments, "judgment")
    if removal.labels:
        given = counted(removal.labels, "label or note", "labels and notes")
        yield f"{given} by reviewers, which no import brings back"
    if removal.calls:
        yield f"{counted(removal.calls, 'cached call')}: all that no remaining judgment uses"
