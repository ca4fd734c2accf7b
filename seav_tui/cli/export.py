"""`seav export`: samples and verdicts as CSV or JSONL."""

import io
import sys
from pathlib import Path

from engine.errors import UsageError
from seav_tui.cli.output import notice, say, warn
from seav_tui.display.safe_text import clean
from seav_tui.display.wording import counted
from seav_tui.options.exporting import ExportOptions
from seav_tui.tasks import exporting
from store import Store
from store.export import ExportContents, available_fields


def export(options: ExportOptions, list_columns: bool, db: Path) -> None:
    with Store.open(db) as store:
        if list_columns:
            say("\n".join(available_fields(store, options.as_a(ExportContents))))
        elif str(options.output) == "-":
            _to_stdout(store, options)
        else:
            rows = exporting.export(store, options, warn)
            notice(f"Wrote {counted(rows, 'row')} to {options.output}.")


class _TerminalSafe(io.TextIOWrapper):
    def write(self, text: str, /) -> int:
        return super().write(clean(text))


def _to_stdout(store: Store, options: ExportOptions) -> None:
    wrapper = _TerminalSafe if sys.stdout.isatty() else io.TextIOWrapper
    stream = wrapper(sys.stdout.buffer, encoding="utf-8", newline="")
    try:
        try:
            exporting.export(store, options, warn, stream=stream)
        finally:
            stream.detach()  # flushes, and leaves stdout open
    except BrokenPipeError:
        raise  # as after `| head`, where click ends quietly
    except OSError as error:
        raise UsageError(f"Cannot write to stdout: {error.strerror}.") from None
