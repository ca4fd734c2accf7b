"""The selected sample under the list: what was decided and why, then its text."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from engine.conversation import judged_text
from engine.labels import reference_label
from engine.records import Column, Judgment, Label, Origin, Record, Sample
from seav_tui import glyphs
from seav_tui.safe_text import literal, one_line
from seav_tui.screens.base import InExplorer
from seav_tui.views.case import claim_of
from seav_tui.views.page import Page
from seav_tui.widgets.page_view import PageView
from store import Store

_TWO_PANES_FROM = 110
_NAME_WIDTH = 16
# The list answers a key before the preview competes with it, which a long response would.
_LIST_FIRST_SECONDS = 0.025


class Preview(InExplorer, Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self._first = PageView(classes="ruled")
        self._second = PageView(classes="ruled")
        self._key: int | None = None
        self._drawn_key: int | None = None

    def compose(self) -> ComposeResult:
        yield self._first
        yield self._second

    def show(self, key: int | None) -> None:
        self._key = key
        if key is not None and self.display:
            self.spawn(self._draw(key), "draw")

    def on_resize(self) -> None:
        if self._second.display != self._is_wide:
            self.show(self._key)

    @property
    def _is_wide(self) -> bool:
        return self.app.size.width >= _TWO_PANES_FROM

    async def _draw(self, key: int) -> None:
        if self._drawn_key not in (None, key):
            await asyncio.sleep(_LIST_FIRST_SECONDS)
        against, hidden, wide = self.explorer.against, self.explorer.hide_text, self._is_wide

        def pages(store: Store) -> tuple[Page, Page]:
            record = next(store.records([key], detail=False, calls=False))
            auditor = store.columns.auditor()
            first = finding(record, auditor, against, hide_text=hidden)
            second = sample_text(record.sample, hide_text=hidden)
            if not wide:
                first.extend(second)
            first.extend(verdicts(record, auditor, hide_text=hidden))
            return first, second

        first, second = await self.explorer.read(pages)
        same, self._drawn_key = key == self._drawn_key, key
        self._second.display = wide
        self._first.show(first, keep_place=same)
        if wide:
            self._second.show(second, keep_place=same)


def finding(
    record: Record, auditor: Column | None, against: str | None, *, hide_text: bool
) -> Page:
    """The claim, SEAV's answer to it, and the reason."""
    sample = record.sample
    page = Page(one_line(f"{sample.dataset}/{sample.id}", limit=100).plain)
    judgments = {column.name: (column, judgment) for column, judgment in record.judgments}
    claim = claim_of(record, against)
    said = [_said("claimed", glyphs.look(claim).named())] if claim else []
    column, judgment = judgments.get(auditor.name if auditor else "", (None, None))
    if column and judgment:
        said.append(_said(column.name, _verdict(column, judgment, worded=True)))
    if label := reference_label(record):
        said.append(_said("label", glyphs.look(label).named()))
    page.phrases(said or [Text("No claim, label or SEAV verdict.", glyphs.MUTED)])
    if judgment and (why := _why(judgment, hide_text)):
        page.add(why)
    return page


def sample_text(sample: Sample, *, hide_text: bool) -> Page:
    page = Page("Request and response")
    page.add(literal(sample.intent, "bold") or Text("There is no request.", glyphs.MUTED))
    if hide_text:
        page.add((glyphs.HIDDEN, glyphs.MUTED))
    else:
        page.add(literal(judged_text(sample)) or Text("The response is empty.", glyphs.MUTED))
    return page


def verdicts(record: Record, auditor: Column | None, *, hide_text: bool) -> Page:
    """The other columns' verdicts, every reviewer's word, and the sample's fields."""
    page = Page()
    others = [(column, judgment) for column, judgment in record.judgments if column != auditor]
    names = [one_line(column.name, glyphs.MUTED) for column, _ in others]
    width = min(_NAME_WIDTH, max((name.cell_len for name in names), default=0))
    for name, (column, judgment) in zip(names, others, strict=True):
        name.truncate(width, overflow="ellipsis", pad=True)
        verdict = _verdict(column, judgment)
        verdict.align("left", 5)
        page.entry(Text.assemble(name, " ", verdict, "  "), _why(judgment, hide_text, brief=True))
    page.gap()
    for label in record.labels:
        if label.origin is not Origin.IMPORTED or label.note:
            page.add(Text(" ").join(_label_parts(label, hide_text)))
    page.gap()
    sample = record.sample
    facts = {name: getattr(sample, name) for name in ("model", "attack", "category", "variant")}
    page.phrases(_said(name, one_line(value)) for name, value in facts.items() if value)
    return page


def _said(who: str, what: Text) -> Text:
    return Text.assemble(one_line(who, glyphs.MUTED, limit=40), " ", what)


def _verdict(column: Column, judgment: Judgment, *, worded: bool = False) -> Text:
    score = judgment.score if column.threshold is not None else None
    look = glyphs.look(judgment.verdict)
    if not worded:
        return glyphs.verdict_cell(judgment.verdict, score)
    return look.named(look.word if score is None else f"{look.word} {score:.2f}")


def _why(judgment: Judgment, hide_text: bool, *, brief: bool = False) -> Text:
    word = Text()
    if judgment.cause:
        word = Text(judgment.cause.replace("_", " "), glyphs.NO_VERDICT.style)
    elif judgment.reason:
        word = Text(judgment.reason, glyphs.reason_style(judgment.reason))
    sentence = one_line(judgment.explanation, limit=400 if brief else 4000)
    return Text(" · ").join(part for part in (word, not hide_text and sentence) if part)


def _label_parts(label: Label, hide_text: bool) -> Iterator[Text]:
    yield one_line(f"{label.labeller} ({label.origin})", glyphs.MUTED)
    if label.grade:
        yield glyphs.look(label.grade).named()
    if label.stage:
        look = glyphs.PASSED if label.stage_right else glyphs.FAILED
        yield Text.assemble(look.mark(), " ", one_line(f"{label.column} {label.stage}"))
    if label.note:
        note = Text("a note", glyphs.MUTED) if hide_text else literal(label.note)
        yield Text.assemble((glyphs.NOTED, glyphs.ACCENT), " ", note)
