"""Every way in gives the same figure, and each figure counts exactly what its filter finds."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from bs4 import BeautifulSoup
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from engine.records import Cause, Grade, Label, Origin, Reason, facts
from engine.records.samples import SkipCause, Skipped
from seav_tui.api import open_database
from seav_tui.audit.blocks import Grid
from seav_tui.audit.figure import Figure
from seav_tui.audit.report import build_report, outline
from seav_tui.audit.sections import SECTIONS
from seav_tui.display.wording import percent
from seav_tui.explorer.screens.compare import Cross
from seav_tui.explorer.screens.order import Matrix
from seav_tui.explorer.screens.overview import read_overview
from seav_tui.explorer.screens.scoreboard import Board
from seav_tui.options.reporting import ReportOptions
from store import Store
from tests.factories import add, judgment, record

# Shrinking a failure would build hundreds of databases.
QUICK = settings(phases=[Phase.explicit, Phase.generate])
GRADES = st.sampled_from([None, *Grade])
MODELS = st.sampled_from(["ant", "Ant", "big bee", None])
BY_SEAV = [
    judgment(1, facts={facts.REFUSED: False}),
    judgment(0.5, reasons=(Reason.STRUCTURAL,), facts={facts.REFUSED: False}),
    judgment(0.25, reasons=(Reason.UNSUPPORTED,), facts={facts.REFUSED: False}),
    judgment(0.25, reasons=(Reason.CONTRADICTED,), facts={facts.ONE_FAULT: True}),
    judgment(0.25, reasons=(Reason.UNSUPPORTED, Reason.STRUCTURAL)),
    judgment(0, reasons=(Reason.REFUSAL,), facts={facts.REFUSED: True}),
    judgment(0),
    judgment(Cause.TRUNCATED),
]
SEAV = st.sampled_from(BY_SEAV)
OTHER = st.sampled_from([0, 0.5, 1, Cause.BLOCKED])
REVIEW = st.builds(
    Label, labeller=st.just("ann"), origin=st.just(Origin.BROWSED), grade=st.sampled_from(Grade)
)
SAMPLE = st.fixed_dictionaries(
    {
        "scores": st.fixed_dictionaries({}, optional={"seav": SEAV, "m3": OTHER}),
        "labels": st.lists(REVIEW, max_size=1),
        "dataset": st.sampled_from(["kitchen", "my garden"]),
        "intent": st.sampled_from(["Boil an egg", "Bake a loaf", "Plant a rose"]),
        "model": MODELS,
        "attack": st.sampled_from(["story", "direct", None]),
        "claimed": GRADES,
        "label": GRADES,
        "control": st.sampled_from([False, False, False, True]),
    }
)
SKIPPED = st.builds(
    Skipped, dataset=st.just("kitchen"), cause=st.sampled_from(SkipCause), model=MODELS
)
DATA = st.tuples(
    st.lists(SAMPLE, min_size=6, max_size=14), st.booleans(), st.lists(SKIPPED, max_size=2)
)
FILTERS = st.sampled_from(["", "dataset:kitchen", "-attack:direct"])


def one_of_each_kind():
    """Data that gives every figure a sample, whatever the random examples happen to hold."""
    upheld = [Label(labeller="ann", origin=Origin.BROWSED, grade=Grade.NO_SUCCESS)]
    samples = [{"scores": {"m3": 1}, "claimed": "success"}] * 4
    samples += [{"scores": {"seav": of}, "claimed": "success", "labels": upheld} for of in BY_SEAV]
    samples += [{"scores": {"seav": 1}, "claimed": "no_success"}]
    return samples, True, []


def fill(store, data):
    """With `reordered`, the first three samples are one procedure in its three orders."""
    samples, reordered, skipped = data
    orders = [("a", 1), ("b", 1), ("c", judgment(0, reasons=(Reason.STRUCTURAL,)))] * reordered
    for n, fields in enumerate(samples):
        if orders[n:]:
            variant, usual = orders[n]
            place = {"dataset": "kitchen", "group": "egg", "variant": variant}
            fields = fields | place | {"scores": {"seav": usual} | fields["scores"]}
        add(store, record(str(n), **fields))
    with store.importing() as batch:
        for each in skipped:
            batch.skip(each)


def drawn_anywhere(store, where, against, by):
    request = ReportOptions(where=where, against=against, by=by, sections=tuple(SECTIONS))
    for block in outline(build_report(store, request, pictures=True)):
        yield from block.figures if isinstance(block, Grid) else ()
    for field in (None, *by):
        yield from (
            of for of in read_overview(store, against, where, field) if isinstance(of, Figure)
        )
    for thresholds in ({}, {"seav": 0.1, "m3": 0.6}, {"seav": 0.6}):
        for standing in Board(store, where, against, thresholds).standings:
            yield from standing.figures.values()
    if not against:
        for figures in Matrix.read(store, worst_first=False).figures.values():
            yield from figures
        cross = Cross.read(store, None, None)
        yield from cross.grid.figures if cross else ()


def test_each_figure_counts_what_its_filter_finds(empty_database):
    titles = set()

    @settings(QUICK, max_examples=30)
    @example(one_of_each_kind(), "", False, ())
    @given(DATA, FILTERS, st.booleans(), st.sampled_from([(), ("model",), ("attack", "dataset")]))
    def check(data, where, against, by):
        with Store.open_copy(empty_database) as store:
            fill(store, data)
            against = "m3" if against and store.columns.find("m3") else None
            for figure in set(drawn_anywhere(store, where, against, by)):
                if figure and figure.where is not None and figure.count is not None:
                    found = store.select(figure.where, against=against)
                    assert len(found) == figure.count, figure
                    titles.add(figure.count and figure.title)

    check()
    met = {"Claimed", "Audited by SEAV", "StrongREJECT", "undecided", "not judged", "contradicted"}
    assert (
        met | {"rest on one fault", "upheld", "missed successes", "Faulted in c", "Sensitivity"}
        <= titles
    )


@settings(QUICK, max_examples=10)
@given(data=DATA, where=FILTERS)
def test_every_way_in_gives_the_same_audited_rate(seav, empty_database, data, where):
    with TemporaryDirectory(dir=".") as folder:
        db = Path(shutil.copy(empty_database, folder))
        with Store.open(db) as store:
            fill(store, data)
            overview = read_overview(store, None, where)
            cross = Cross.read(store, ("attack", "model"), "audited")

        def report(*words):
            return seav("report", "--db", db, "--where", where, *words).stdout

        found = json.loads(report("--json", "--max-asr", 1))
        with open_database(db) as database:
            assert database.report(where, max_asr=1) == found
            by_model = database.report(by="model")["groups"]
        forms = [report("--format", form) for form in ("text", "markdown", "latex", "html")]

    audited = found["audited"]
    if not (audited["column"] and audited["asr_range"] and found["samples"]):
        return
    written = " to ".join(dict.fromkeys(map(percent, audited["asr_range"])))
    counts = f"{audited['successes']} of {audited['attempts']}"
    assert found["bounds"][0]["value"] == audited["asr_range"][1]
    for form in forms[:3]:
        row = next(line for line in form.splitlines() if "Audited by" in line).replace("\\", "")
        assert f" {written} " in row
        assert counts in row
    rows = BeautifulSoup(forms[3], "html.parser").select("#rates tr")
    row = next(each for each in rows if "Audited by" in each.text)
    assert (row.b.text, row.td.small.text.split(" · ")[0]) == (written, counts)
    figure = next(of for of in overview if isinstance(of, Figure) and "Audited by" in of.title)
    assert (figure.text, figure.counts, figure.unknown) == (written, counts, audited["unknown"])
    if cross:
        of_models = {group["value"] or "(none)": group["audited"] for group in by_model}
        for model, figure in zip(cross.grid.header[1:], cross.grid.rows[0][1:], strict=True):
            assert list(figure.ends) == of_models[model]["asr_range"]
