"""An export of samples and their verdicts."""

from collections.abc import Callable, Sequence
from typing import TextIO

from engine.errors import UsageError
from seav_tui.options.exporting import ExportOptions
from seav_tui.tasks.selecting import Warn, select
from store import Store
from store.export import ExportContents, export_to_stream
from store.export import export as export_to_file


def export(
    store: Store,
    options: ExportOptions,
    warn: Warn,
    *,
    among: Sequence[int] | None = None,
    stream: TextIO | None = None,
    on_progress: Callable[[int], object] = lambda rows: None,
) -> int:
    """Write to the options' file, or to `stream`, and give the number of rows.

    `among` limits the samples. `on_progress` hears how many rows are written so far.
    """
    keys = select(store, options.where, warn, against=options.against, among=among)
    contents = options.as_a(ExportContents, on_progress=on_progress)
    if stream:
        exported = export_to_stream(store, keys, stream, contents)
    elif options.output:
        exported = export_to_file(store, keys, options.output, contents)
    else:
        raise UsageError("Name the file to write: -o FILE.csv, -o FILE.jsonl or -o -.")
    for warning in exported.warnings:
        warn(warning)
    return exported.rows
