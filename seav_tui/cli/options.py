"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path

import click

DEFAULT_DB = Path("seav.db")

db_option = click.option(
    "--db",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="SEAV_DB",
    default=DEFAULT_DB,
    metavar="FILE",
    help="The database.  [default: SEAV_DB, else seav.db]",
)
where_option = click.option(
    "--where", default="", metavar="FILTER", help="Only the samples that match this filter."
)
against_option = click.option(
    "--against", metavar="COLUMN", help="Audit this column's verdicts instead of `claimed`."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
