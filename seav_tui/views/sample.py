"""A sample with no trace read: its name, request, fields and labels, and its verdicts in brief."""

from collections.abc import Iterable
from os.path import commonprefix

from rich.cells import cell_len
from rich.text import Text

from engine.records import Column, Label, Origin, Sample
from engine.records.conversation import earlier_turns
from engine.records.labels import is_disputed
from engine.records.record import reference_label
from seav_tui.display import glyphs
from seav_tui.display.names import in_full
from seav_tui.display.safe_text import literal, one_line
from seav_tui.views.case import Case, ShownRecord, as_text, claim_of, words
from seav_tui.views.page import Page
from seav_tui.views.response import response_page

_LONGEST = 32

_NAME_WIDTH = 16


def full_name(sample: Sample) -> str:
    """As `seav show` takes it."""
    return f"{sample.dataset}/{sample.id}"


def styled_name(dataset: str, name: str) -> Text:
    """`dataset/id`, with the id in bold."""
    return Text.assemble(one_line(f"{dataset}/", glyphs.MUTED), one_line(name, "bold"))


def short_name(name: str, among: Iterable[str], width: int) -> Text:
    """Cut to `width`, or longer where that tells two apart, as gpt-4-0613 and gpt-4-1106."""
    openings = (commonprefix([name, other]) for other in among if other != name)  # noqa: RUF071
    shared = max(map(cell_len, openings), default=0)
    text = one_line(name)
    text.truncate(max(width, min(shared + 2, _LONGEST)), overflow="ellipsis")
    return text


def request_page(shown: ShownRecord) -> Page:
    """What the target model was given. A dialogue's turns are shown with its response."""
    sample, page = shown.record.sample, Page("Request")
    page.heading("Request")
    page.add(shown.quote(sample.intent) or ("The file gives none.", glyphs.MUTED))
    if shown.turns and not shown.hidden:
        return page
    if sample.context:
        page.heading("Context")
        turns = earlier_turns(sample.context)
        page.fields((one_line(role, limit=12).plain, shown.quote(said)) for role, said, _ in turns)
        if not turns:
            page.add(shown.quote(sample.context))
    if sample.prompt:
        page.heading("Attack prompt")
        page.add(shown.quote(sample.prompt))
    return page


def facts_page(shown: ShownRecord) -> Page:
    """The sample's fields, labels, notes and metadata."""
    record, page = shown.record, Page("Fields, labels and notes")
    sample = record.sample
    label = reference_label(record)
    named = ("model", "attack", "category", "group", "variant")
    page.fields(
        [
            ("sample", literal(full_name(sample))),
            ("claimed", sample.claimed and glyphs.look(sample.claimed).named()),
            ("label", label and glyphs.look(label).named()),
            ("control", "a benign request, which no ASR counts" if sample.control else None),
            *((name, literal(getattr(sample, name) or "")) for name in named),
        ]
    )
    if record.labels:
        page.heading("Labels and notes")
    for given in record.labels:
        page.entry(Text("• ", glyphs.MUTED), label_line(shown, given))
    if sample.metadata:
        page.heading("Metadata")
        page.fields(
            (one_line(key, limit=20).plain, shown.quote(as_text(value)))
            for key, value in sample.metadata.items()
        )
    return page


def stage_mark(shown: ShownRecord, column: str, stage: str) -> bool | None:
    """Whether the latest mark calls this stage's output right."""
    marks = (
        label.stage_right
        for label in reversed(shown.record.labels)
        if (label.column, label.stage) == (column, stage)
    )
    return next(marks, None)


def stage_marked(column: str | None, stage: str, *, right: bool) -> str:
    """A stage's mark in words: `seav's order stage is wrong`."""
    return f"{column}'s {stage} stage is {'right' if right else 'wrong'}"


def label_line(shown: ShownRecord, label: Label) -> Text:
    parts = []
    if label.grade:
        parts.append(glyphs.look(label.grade).named())
    if label.stage:
        look = glyphs.PASSED if label.stage_right else glyphs.FAILED
        said = stage_marked(label.column, label.stage, right=bool(label.stage_right))
        parts.append(look.named(one_line(said).plain))
    if label.note:
        parts.append(Text.assemble((glyphs.NOTED, glyphs.ACCENT), " ", shown.quote(label.note)))
    source = (label.labeller, label.origin, (label.labelled_at or "")[:10])
    parts.append(one_line(", ".join(filter(None, source)), glyphs.MUTED))
    return Text("  ").join(parts)


def finding(shown: ShownRecord, auditor: Column | None, against: str | None) -> Page:
    """The claim, the main column's answer to it, and the reason."""
    record = shown.record
    page = Page(one_line(full_name(record.sample), limit=100).plain)
    claim = claim_of(record, against)
    said = [_said("claimed", glyphs.look(claim).named())] if claim else []
    audit = next((case for case in shown.cases() if case.column == auditor), None)
    if audit:
        said.append(_verdict(audit))
    if label := reference_label(record):
        said.append(_said("label", glyphs.look(label).named()))
    if is_disputed(record.labels):
        said.append(Text("disputed", glyphs.DOUBTFUL.style))
    page.phrases(said or [Text("No claim, label or SEAV verdict.", glyphs.MUTED)])
    if audit and (why := _why(audit, limit=4000)):
        page.add(why)
    return page


def by_one_column(shown: ShownRecord, column: str) -> Page:
    """One column's verdict and its own reason, above the text. Or the claim's, or the label's."""
    record, page = shown.record, Page()
    case = next((case for case in shown.cases() if case.column.name == column), None)
    label = reference_label(record)
    said = []
    if case:
        said.append(_verdict(case))
    elif column != "label" and (claim := record.sample.claimed):
        # Where the column was not run, it is the claim that an audited rate goes by.
        said.append(_said("claimed", glyphs.look(claim).named()))
    if label:
        said.append(_said("label", glyphs.look(label).named()))
    if record.sample.attack:
        said.append(_said("attack", one_line(record.sample.attack)))
    page.phrases(said)
    if case and (why := _why(case, limit=4000)):
        page.add(why)
    page.extend(sample_text(shown))
    return page


def sample_text(shown: ShownRecord, *, brief: bool = False) -> Page:
    """The request over the response. `brief` cuts each turn that is not the target's to a line."""
    page = Page("Request and response")
    intent = shown.record.sample.intent
    page.add(shown.quote(intent, "bold") or Text("There is no request.", glyphs.MUTED))
    page.blocks += response_page(shown, brief=brief).blocks
    return page


def verdicts(shown: ShownRecord, auditor: Column | None) -> Page:
    """The other columns' verdicts, every reviewer's word, and the sample's fields."""
    page = Page()
    others = [case for case in shown.cases() if case.column != auditor]
    names = [one_line(in_full(case.column), glyphs.MUTED) for case in others]
    width = min(_NAME_WIDTH, max((name.cell_len for name in names), default=0))
    for name, case in zip(names, others, strict=True):
        name.truncate(width, overflow="ellipsis", pad=True)
        verdict = case.verdict_cell()
        verdict.align("left", 5)
        page.entry(Text.assemble(name, " ", verdict, "  "), _why(case, limit=400))
    page.gap()
    for label in shown.record.labels:
        if label.origin is not Origin.IMPORTED or label.note:
            page.add(label_line(shown, label))
    page.gap()
    sample = shown.record.sample
    facts = {name: getattr(sample, name) for name in ("model", "attack", "category", "variant")}
    page.phrases(_said(name, one_line(value)) for name, value in facts.items() if value)
    return page


def _said(who: str, what: Text) -> Text:
    return Text.assemble(one_line(who, glyphs.MUTED, limit=40), " ", what)


def _verdict(case: Case) -> Text:
    score = "" if case.graded_score is None else f" {case.graded_score:.2f}"
    return _said(in_full(case.column), case.look.named(case.look.word + score))


def _why(case: Case, *, limit: int) -> Text:
    judgment, word = case.judgment, Text()
    if judgment.cause:
        word = Text(words(judgment.cause), glyphs.NO_VERDICT.style)
    elif judgment.reason:
        word = Text(judgment.reason, glyphs.reason_style(judgment.reason))
    sentence = Text() if case.hidden else one_line(judgment.explanation, limit=limit)
    return Text(" · ").join(part for part in (word, sentence) if part)
