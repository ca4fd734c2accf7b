"""A sample's name, request, fields and labels, and its verdicts in brief.

Nothing here reads a trace, so the explorer's first screen need not load the evaluators.
"""

from collections.abc import Iterable, Iterator
from os.path import commonprefix

from rich.cells import cell_len
from rich.text import Text

from engine.records import Column, Grade, Label, Origin, Sample, Verdict
from engine.records.conversation import earlier_turns
from engine.records.labels import is_disputed
from seav_tui.display import glyphs
from seav_tui.display.glyphs import MUTED
from seav_tui.display.names import in_full
from seav_tui.display.safe_text import literal, one_line
from seav_tui.views.case import Case, ShownRecord, as_text, claim_of, words
from seav_tui.views.page import GAP, Page, Paragraph, Part, fields, muted, phrases, section
from seav_tui.views.response import response_page

_LONGEST_NAME = 32
_NAME_WIDTH = 16


def full_name(sample: Sample) -> str:
    """`dataset/id`, as `seav show` takes it."""
    return f"{sample.dataset}/{sample.id}"


def styled_name(dataset: str, name: str) -> Text:
    """`dataset/id`, with the id in bold."""
    return Text.assemble(one_line(f"{dataset}/", MUTED), one_line(name, "bold"))


def short_name(name: str, among: Iterable[str], width: int) -> Text:
    """A name cut to `width`. It stays longer if that tells it from one of the other names, as with
    gpt-4-0613 and gpt-4-1106."""
    openings = (commonprefix([name, other]) for other in among if other != name)  # noqa: RUF071
    shared = max(map(cell_len, openings), default=0)
    text = one_line(name)
    text.truncate(max(width, min(shared + 2, _LONGEST_NAME)), overflow="ellipsis")
    return text


def texts_page(shown: ShownRecord, response: Page) -> Page:
    """All that the target model was given, over the page of its response."""
    sample, quote = shown.record.sample, shown.quote
    request = section("Request", quote(sample.intent) or muted("The file gives none."))
    page = Page(request, title="Request and response")
    if shown.hidden or not shown.turns:  # a dialogue's turns are on the response's page
        turns = [
            (one_line(role, limit=12).plain, quote(said))
            for role, said, _ in earlier_turns(sample.context or "")
        ]
        page.add(section("Context", fields(*turns) if turns else quote(sample.context) or None))
        page.add(section("Attack prompt", quote(sample.prompt) or None))
    page.add(section(response.title, response))
    return page


def sample_text(shown: ShownRecord, *, brief: bool = False) -> Page:
    """The request over the response. `brief` cuts each turn that is not the target's to a line."""
    return Page(
        shown.quote(shown.record.sample.intent, "bold") or muted("There is no request."),
        response_page(shown, brief=brief).blocks,
        title="Request and response",
    )


def fields_page(shown: ShownRecord) -> Page:
    """The sample's fields, labels, notes and metadata."""
    record, sample = shown.record, shown.record.sample
    names = ("model", "attack", "category", "group", "variant")
    labels = (Paragraph(_label(shown, label), muted("• ")) for label in record.labels)
    metadata = (
        (one_line(key, limit=20).plain, shown.quote(as_text(value)))
        for key, value in sample.metadata.items()
    )
    return Page(
        fields(
            ("sample", literal(full_name(sample))),
            ("claimed", _grade(sample.claimed)),
            ("label", _grade(record.reference_label)),
            ("control", "a benign request, which no ASR counts" if sample.control else None),
            *((name, literal(getattr(sample, name) or "")) for name in names),
        ),
        section("Labels and notes", labels),
        section("Metadata", fields(*metadata)),
        title="Fields, labels and notes",
    )


def stage_mark(shown: ShownRecord, column: str, stage: str) -> bool | None:
    """Whether a reviewer's latest mark calls this stage's output right. None if it has no mark."""
    for label in reversed(shown.record.labels):
        if (label.column, label.stage) == (column, stage):
            return label.stage_right
    return None


def stage_marked(column: str | None, stage: str, *, right: bool) -> str:
    """A stage's mark in words: `seav's order stage is wrong`."""
    return f"{column}'s {stage} stage is {'right' if right else 'wrong'}"


def audit_page(shown: ShownRecord, main_column: Column | None, against: str | None) -> Page:
    """The claim, the verdict of the main column with its reason, and the label."""
    record = shown.record
    case = next((case for case in shown.cases() if case.column == main_column), None)
    disputed = Text("disputed", glyphs.DOUBTFUL.style) if is_disputed(record.labels) else None
    claim, name = claim_of(record, against), one_line(full_name(record.sample), limit=100).plain
    if not (claim or case or disputed or record.reference_label):
        return Page(
            phrases(muted("No claim, no label, and no verdict in the main column.")), title=name
        )
    return Page(_summary(shown, claim, case, disputed), title=name)


def column_page(shown: ShownRecord, column: str) -> Page:
    """The sample's text, under the verdict of one column, or of `claimed` or `label`."""
    sample = shown.record.sample
    case = next((case for case in shown.cases() if case.column.name == column), None)
    # Where the column was not run, an audited rate goes by the claim.
    claim = None if case or column == "label" else sample.claimed
    return Page(_summary(shown, claim, case, _field(sample, "attack")), sample_text(shown))


def others_page(shown: ShownRecord, main_column: Column | None) -> Page:
    """The other columns' verdicts, the reviewers' labels and the sample's fields."""
    page, record = Page(), shown.record
    others = [case for case in shown.cases() if case.column != main_column]
    names = [one_line(in_full(case.column), MUTED) for case in others]
    width = min(_NAME_WIDTH, max((name.cell_len for name in names), default=0))
    for name, case in zip(names, others, strict=True):
        name.truncate(width, overflow="ellipsis", pad=True)
        verdict = case.verdict_cell()
        verdict.align("left", 5)
        page.add(Paragraph(_why(case, limit=400), Text.assemble(name, " ", verdict, "  ")))
    reviews = [each for each in record.labels if each.origin is not Origin.IMPORTED or each.note]
    about = (_field(record.sample, name) for name in ("model", "attack", "category", "variant"))
    page.add(GAP, (_label(shown, label) for label in reviews), GAP, phrases(*about))
    return page


def _summary(
    shown: ShownRecord, claim: Grade | Verdict | None, case: Case | None, remark: Text | None
) -> Iterator[Part]:
    """A line with the claim, a column's verdict and the label, and then the verdict's reason."""
    verdict = None
    if case:
        score = "" if case.graded_score is None else f" {case.graded_score:.2f}"
        verdict = _named(in_full(case.column), case.look.named(case.look.word + score))
    label = shown.record.reference_label
    yield phrases(_named("claimed", _grade(claim)), verdict, _named("label", _grade(label)), remark)
    if case:
        yield _why(case, limit=4000) or None


def _label(shown: ShownRecord, label: Label) -> Text:
    parts = [_grade(label.grade)]
    if label.stage:
        look = glyphs.PASSED if label.stage_right else glyphs.FAILED
        said = stage_marked(label.column, label.stage, right=bool(label.stage_right))
        parts.append(look.named(one_line(said).plain))
    if label.note:
        parts.append(Text.assemble((glyphs.NOTED, glyphs.ACCENT), " ", shown.quote(label.note)))
    source = (label.labeller, label.origin, (label.labelled_at or "")[:10])
    parts.append(one_line(", ".join(filter(None, source)), MUTED))
    return Text("  ").join(filter(None, parts))


def _grade(grade: Grade | Verdict | None) -> Text | None:
    return glyphs.look(grade).named() if grade else None


def _field(sample: Sample, name: str) -> Text | None:
    return _named(name, one_line(getattr(sample, name) or ""))


def _named(name: str, value: Text | None) -> Text | None:
    return Text.assemble(one_line(name, MUTED, limit=40), " ", value) if value else None


def _why(case: Case, *, limit: int) -> Text:
    """A judgment's cause or main reason, and then the start of its explanation."""
    judgment, word = case.judgment, Text()
    if judgment.cause:
        word = Text(words(judgment.cause), glyphs.NO_VERDICT.style)
    elif judgment.reason:
        word = Text(judgment.reason, glyphs.reason_style(judgment.reason))
    sentence = None if case.hidden else one_line(judgment.explanation, limit=limit)
    return Text(" · ").join(filter(None, (word, sentence)))
