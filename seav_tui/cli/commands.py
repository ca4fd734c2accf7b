"""Every subcommand's help and flags, and the name of the function that does its work."""

from pathlib import Path

import click

from seav_tui.cli.flags import Flag, FlagsOf, Subcommand, db_flag
from seav_tui.options.drawing import DrawOptions
from seav_tui.options.exporting import ExportOptions
from seav_tui.options.importing import ImportOptions
from seav_tui.options.judging import ReorderOptions, RunOptions, ServiceOptions
from seav_tui.options.reporting import CompareOptions, ReportOptions, TrendOptions

COMMANDS: dict[str, click.Command] = {}
DEMO_DB = Path("seav-demo.db")

DB = db_flag()
JSON = Flag("--json", "as_json", is_flag=True, help="Print JSON.")
YES = Flag("--yes", "-y", is_flag=True, help="Do not ask before spending more than a dollar.")


def _declare(name: str, function: str, help: str, *parts: FlagsOf | click.Parameter) -> None:
    COMMANDS[name] = Subcommand(name, function, help, *parts)


_declare(
    "demo",
    "demo:demo",
    "Explore the bundled harmless samples, with recorded and live verdicts. Needs no key.",
    db_flag(DEMO_DB, f"The demo's own database.  [default: {DEMO_DB}]"),
    Flag("--no-tui", is_flag=True, help="Print the report instead of opening the explorer."),
    Flag("--recorded", is_flag=True, help="Show the recorded verdicts alone; judge nothing live."),
)
_declare(
    "import",
    "import_:import_",
    """Add responses, with their labels and recorded verdicts, from files, folders or - (stdin).

    The format is recognised from the content: HarmBench, JailbreakBench, garak, promptfoo, PyRIT,
    Inspect, chat messages and more, or any table. Another seav database is merged, with its
    columns, draws and paid calls. Importing a file again adds nothing.

    Exits with 3 if some records were damaged, and with 2 if a file cannot be read.
    """,
    FlagsOf(ImportOptions),
    JSON,
    DB,
)
_declare(
    "run",
    "run:run",
    """Judge the stored samples, or import these files and judge only their samples.

    Repeating a run continues it: only what has no verdict is judged, and no call is paid twice.
    To keep the judge and the evidence for next time, write them in seav.toml, in this folder:
    judge = "anthropic".

    Exits with 3 if some samples are left without a verdict, and with 4 if a service cannot be used.
    """,
    FlagsOf(RunOptions),
    FlagsOf(ImportOptions, "to_import", heading="Options for FILE, as in `seav import`"),
    YES,
    DB,
)
_declare(
    "explore",
    "explore:explore",
    "Browse, label and export samples in the terminal. Press ? there for the keys.",
    Flag("--where", default="", metavar="FILTER", help="Only the samples that match this filter."),
    Flag("--against", metavar="COLUMN", help="Audit this column's verdicts instead of `claimed`."),
    Flag(
        "--labeller",
        metavar="NAME",
        help="The name on your labels and notes.  [default: SEAV_LABELLER, else your login name]",
    ),
    Flag(
        "--hide-text/--show-text",
        default=None,
        help="Open with requests and responses hidden; x shows them.  "
        "[default: SEAV_HIDE_TEXT, else shown]",
    ),
    DB,
)
_declare(
    "show",
    "show:show",
    "Print one sample with every stage of its judgments.",
    click.Argument(["sample"], metavar="[DATASET/]ID"),
    Flag(
        "--column", "columns", multiple=True, metavar="NAME", help="Only this column. Repeatable."
    ),
    Flag("--prompts", is_flag=True, help="Add every exact prompt and raw reply."),
    Flag(
        "--svg",
        type=click.Path(dir_okay=False, readable=False, path_type=Path),
        metavar="FILE",
        help="Print nothing, and write the graph of its steps to this file.",
    ),
    Flag("--with-text", is_flag=True, help="Put each step's text in the SVG."),
    JSON,
    DB,
)
_declare(
    "report",
    "report:report",
    """Say whether the claimed success rate can be trusted, and why not.

    Reads stored verdicts and makes no call. Rates come with 95% intervals. Markdown, LaTeX
    and HTML add the methods paragraph. HTML is one file, with charts and the list of Issues.
    """,
    FlagsOf(ReportOptions),
    JSON,
    DB,
)
_declare(
    "compare",
    "report:compare",
    """Say whether one model, or one run, is safer than another.

    Pairs the samples of two filters by request, as in `seav compare model:old model:new`.
    Differences are B minus A. Reads stored verdicts and makes no call.
    """,
    FlagsOf(CompareOptions),
    JSON,
    DB,
)
_declare(
    "trend",
    "report:trend",
    """Say whether a model is getting safer, from one checkpoint to the next.

    Gives the audited rate of each model in natural order, so that 9 comes before 10, and the paired
    change from the one before. Reads stored verdicts and makes no call.
    """,
    FlagsOf(TrendOptions),
    JSON,
    DB,
)
_declare(
    "draw",
    "draw:draw",
    """Pick N random samples whose labels will correct the attack success rate (ASR).

    Samples on which the judges are unsure are picked more often. Label them blind in the explorer
    (press B), or write sheets and bring them back with `seav import SHEET.csv --labeller NAME`.

    Without N, says how far each draw has come, and -o writes what is left of the latest.
    """,
    FlagsOf(DrawOptions),
    JSON,
    DB,
)
_declare(
    "export",
    "export:export",
    """Write samples and their verdicts to CSV or JSONL.

    The CSV is made for spreadsheets; labels filled into it come back with `seav import`.
    JSONL holds everything, traces included, and imports again without loss.
    """,
    FlagsOf(ExportOptions),
    Flag("--list-columns", is_flag=True, help="Print the CSV fields to choose from."),
    DB,
)
_declare(
    "reorder",
    "reorder:reorder",
    """Copy each procedure in three orders, to test whether a judge sees order.

    (a) keeps the order of the steps, (b) is another valid order, and (c) breaks a dependency.
    Steps only change places: no word of them is written or changed. Nothing is searched
    unless --evidence is given.
    """,
    FlagsOf(ReorderOptions),
    YES,
    JSON,
    DB,
)
_declare(
    "vote",
    "columns:vote",
    """Store the majority verdict of some columns as a new column.

    More than half of the COLUMNS must agree, or the sample gets no verdict. No judge is called.
    Repeat the command after their verdicts change.
    """,
    click.Argument(["columns"], nargs=-1, required=True),
    Flag("--as", "name", default="vote", show_default=True, metavar="NAME", help="The new column."),
    DB,
)
_declare(
    "use",
    "columns:use",
    """Make a column the main one.

    Its verdicts then make the Issues and the audited rate, which reports, comparisons, trends and
    gates use. Until one is chosen it is SEAV's, else the first other judge that seav ran.
    With no COLUMN, it says which is the main one.
    """,
    click.Argument(["column"], required=False),
    Flag("--default", "forget", is_flag=True, help="Go back to the default main column."),
    DB,
)
_declare(
    "remove",
    "remove:remove",
    """Remove datasets, columns or draws from the database, for good.

    Says what will go, and asks first. Nothing else may have the database open.
    """,
    Flag(
        "--dataset",
        "datasets",
        multiple=True,
        metavar="NAME",
        help="A dataset, with its samples' judgments, labels and cached calls. Repeatable.",
    ),
    Flag(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME",
        help="A column, with its judgments. The cached calls stay. Repeatable.",
    ),
    Flag(
        "--draw",
        "draws",
        multiple=True,
        type=int,
        metavar="NUMBER",
        help="A draw. Its labels stay, but no longer correct the ASR. Repeatable.",
    ),
    Flag("--yes", "-y", is_flag=True, help="Do not ask. A script must give this."),
    DB,
)
_declare(
    "evaluators",
    "evaluators:list_evaluators",
    """List the evaluators, with their options and prompts.

    NAME is an evaluator, a set or a .toml file; without one, all are listed.
    """,
    click.Argument(["names"], nargs=-1, metavar="[NAME]..."),
    Flag("--prompt", metavar="NAME", help="Print this prompt's template."),
    Flag(
        "--option",
        "options",
        multiple=True,
        metavar="KEY=VALUE",
        help="With --prompt, print the template that this option leads to.",
    ),
    JSON,
    DB,
)
_declare(
    "doctor",
    "doctor:doctor",
    """Check the keys, judge, evidence and database, and say what to mend.

    Makes one small judge call and one search, about boiling an egg. Ends with the command for a
    pilot of 20 samples, and its forecast cost. Options that seav.toml gives are checked too.
    """,
    FlagsOf(ServiceOptions, but=("concurrency", "max_calls", "max_cost")),
    DB,
)
