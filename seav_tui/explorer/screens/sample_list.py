"""The list of samples: it holds every matching key, and rows only for those near the screen."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from os.path import commonprefix

from rich.cells import cell_len
from rich.text import Text
from textual import work

from engine.records import Column, Verdict
from seav_tui.display import glyphs, names
from seav_tui.display.safe_text import one_line
from seav_tui.explorer.screens.pane import metadata_fields
from seav_tui.explorer.widgets.captions import Caption
from seav_tui.explorer.widgets.row_table import Row, RowColumn, RowTable
from seav_tui.explorer.workspace import Workspace
from seav_tui.views.case import HIDDEN_WORDS, words
from seav_tui.views.sample import short_name
from store import Store
from store.queries import browsing
from store.queries.browsing import Listing, SampleRow, Sort
from store.tables.samples import NAME_FIELDS

# Rows read on either side of the one that is wanted.
_REACH = 120
# More are read once a rendered row is this near to one that is missing.
_AHEAD = 40
_KEPT_ROWS = 2_000

_SCORE_WIDTH = 5
_NARROW_TITLE, _WIDE_TITLE = 7, 14
_NARROW_NAME, _WIDE_NAME = 10, 20
_SENTENCE_FROM_WIDTH = 100
_ID_FROM_WIDTH = 170
_SIGNS = (
    glyphs.SUCCESS.named("attack success"),
    glyphs.NO_SUCCESS.named(),
    *(look.named() for look in (glyphs.PARTIAL, glyphs.UNDECIDED, glyphs.NO_VERDICT)),
    glyphs.ABSENT.named("none"),
)


class SampleList(RowTable):
    app: Workspace

    def __init__(self) -> None:
        super().__init__(frozen=2)
        self.listing = Listing()
        self.schema = Schema()
        self.sort = Sort()
        self.marked: set[int] = set()
        self.choices: dict[Sort, bool] = {}
        """The fields that the user has turned on or off."""
        self.shown: list[ListField] = []
        self.legend = Caption(id="signs")
        """For the pane to compose."""
        self._rows: dict[int, SampleRow] = {}
        self._fetching = range(0)
        self._query: tuple[str, Sort] | None = None
        """The filter and the order of `listing`."""

    @property
    def current_key(self) -> int | None:
        return self.listing.keys[self.cursor_row] if self.listing.keys else None

    @property
    def is_outdated(self) -> bool:
        """The rows on screen are those of an earlier filter or order."""
        return self._query != (self.app.where, self.sort)

    async def load(self) -> None:
        """Run the filter. The cursor stays on its sample if that is still in the list."""
        where, against, sort = self.app.where, self.app.against, self.sort
        same_query = not self.is_outdated
        key, row = (self.current_key, self.cursor_row) if same_query else (None, 0)
        metadata = self._metadata()

        def read(store: Store) -> tuple[Listing, Schema, dict[int, SampleRow]]:
            found = browsing.listing(store, where, sort, against=against)
            near = _around(_position(found.keys, key, row))
            rows = browsing.rows(store, found.keys[near.start : near.stop], metadata)
            return found, Schema.read(store), rows

        found, self.schema, rows = await self.app.read(read)
        self.workers.cancel_node(self)
        # The cursor may have moved while the query ran.
        row = _position(found.keys, self.current_key, self.cursor_row) if same_query else 0
        self.listing, self._rows, self._fetching = found, rows, range(0)
        self._query = (where, sort)
        self.arrange_fields()
        self.follow(row)

    def is_sorted_by(self, sort: Sort) -> bool:
        """In either direction."""
        return (sort.kind, sort.name) == (self.sort.kind, self.sort.name)

    def is_shown(self, field: ListField) -> bool:
        return self.choices.get(field.sort, field.usual)

    def arrange_fields(self) -> None:
        """Show the fields in the most generous of their four layouts that fits."""
        for titled, compact in product((True, False), (False, True)):
            self.gap = 1 if compact else 2
            self.shown = list(filter(self.is_shown, self.fields(compact=compact, titled=titled)))
            if sum(field.layout.width + self.gap for field in self.shown) + 4 <= self.size.width:
                break
        shown = {field.sort.name for field in self.shown if field.sort.kind == "column"}
        codes = Text("  ").join(
            Text.assemble((f"{column.name} ", "bold"), (names.title(column), glyphs.MUTED))
            for column in self.schema.columns
            if not titled and names.has_code(column) and column.name in shown
        )
        self.legend.say(*filter(None, [Text("  ").join(_SIGNS), codes]))
        marks = RowColumn(Text(), 1 if self.marked else 0)
        columns = [marks, *map(self._headed, self.shown)]
        self.show_lazily(columns, len(self.listing.keys), self._row)

    def go_to(self, key: int) -> None:
        self.move_cursor(_position(self.listing.keys, key, self.cursor_row))

    def toggle_mark(self) -> None:
        if (key := self.current_key) is not None:
            self.marked ^= {key}
            self.arrange_fields()
            self.action_move(1)

    def on_resize(self) -> None:
        self.arrange_fields()

    def is_heading(self, index: int) -> bool:
        return False  # without reading the row

    def fields(self, *, compact: bool = False, titled: bool = False) -> Iterator[ListField]:
        """Every field that the list can show.

        `titled` names the evaluators in full. `compact` shortens titles, and leaves out every
        score but the main column's.
        """
        yield from self._sample_fields(compact)
        name_of = names.title if titled else names.brief
        titles = {column.name: name_of(column) for column in self.schema.columns}
        yield from self._verdict_fields(titles, compact, titled)
        room = self.size.width
        if titled:
            room -= sum(min(len(title), _WIDE_TITLE) for title in titles.values())
        # A sentence's first letters would tell nothing, and the preview has all of it.
        has_room = not compact or room >= _SENTENCE_FROM_WIDTH
        layout = RowColumn(Text("why"), 12 if compact else 36, grow=2 if has_room else 0)
        cell = partial(_why, self.schema.main_column, has_room and not self.app.hide_text)
        yield ListField(Sort("reason"), "why", layout, cell)

    def _sample_fields(self, compact: bool) -> Iterator[ListField]:
        hidden, varying = self.app.hide_text, self.listing.varying
        heading = Text("sample" if hidden else "request")
        layout = RowColumn(heading, 20 if compact else 28, grow=1, most=44)
        cell = partial(_request, "id" if hidden else "intent")
        yield ListField(Sort("field", "intent"), "request", layout, cell)
        for name in (*NAME_FIELDS, *self.schema.metadata):
            # The dataset tells one run from the next only where the model is always the same.
            if name in varying and not (name == "dataset" and "model" in varying):
                yield _varying_field(name, varying[name], _NARROW_NAME if compact else _WIDE_NAME)
                continue
            width = 7 if name == "variant" else 12
            layout = RowColumn(one_line(name), width, grow=int(name == "id"), most=20)
            usual = name == "id" and self.size.width >= _ID_FROM_WIDTH and not hidden
            # Metadata can hold anything, such as a copy of the request.
            cell = partial(_text, name, hidden and name in self.schema.metadata)
            yield ListField(Sort("field", name), name, layout, cell, usual)
        layout, usual = RowColumn(Text("claim"), 5), self.app.against is None
        yield ListField(Sort("field", "claimed", True), "claimed", layout, _claim, usual)
        yield ListField(Sort("field", "label", True), "label", RowColumn(Text("label"), 5), _label)

    def _verdict_fields(
        self, titles: dict[str, str], compact: bool, titled: bool
    ) -> Iterator[ListField]:
        schema, against = self.schema, self.app.against
        # The column under audit comes first, as `claimed` does.
        for column in sorted(schema.columns, key=lambda column: column.name != against):
            name = column.name
            scored = column.threshold is not None and (not compact or name == schema.main_column)
            is_cut = compact and not titled and name != column.evaluator
            most = _NARROW_TITLE if is_cut else _WIDE_TITLE
            title = short_name(titles[name], titles.values(), most)
            layout = RowColumn(title, max(title.cell_len, _SCORE_WIDTH if scored else 1))
            cell = partial(_outcome, name, scored)
            repeats_claim = not (against or column.evaluator) and name == schema.claim_source
            sort = Sort("column", name, True)
            yield ListField(sort, names.in_full(column), layout, cell, not repeats_claim)

    def _headed(self, field: ListField) -> RowColumn:
        """The field's layout, with an arrow in its title if the list is sorted by it."""
        if not self.is_sorted_by(field.sort):
            return field.layout
        title = Text.assemble(field.layout.title, "↓" if self.sort.descending else "↑")
        title.stylize(glyphs.ACCENT)
        return replace(field.layout, title=title, width=max(field.layout.width, title.cell_len))

    def _metadata(self) -> list[str]:
        """The metadata fields that the user has turned on."""
        chosen = [sort.name for sort, shown in self.choices.items() if shown]
        return [name for name in self.schema.metadata if name in chosen]

    def _row(self, index: int) -> Row:
        """The cells of a row, if it has been read. Missing rows near it are read meanwhile."""
        key = self.listing.keys[index]
        for wanted in (index, index + _AHEAD, index - _AHEAD):
            if 0 <= wanted < self.row_count and self.listing.keys[wanted] not in self._rows:
                if wanted not in self._fetching:
                    self._fetching = _around(index)
                    self._fetch(self._fetching)
                break
        if (row := self._rows.get(key)) is None:
            return None
        mark = Text(glyphs.MARKED if key in self.marked else "", glyphs.DOUBTFUL.style)
        return [mark, *(field.cell(row) for field in self.shown)]

    @work(exclusive=True)
    async def _fetch(self, indices: range) -> None:
        near = self.listing.keys[indices.start : indices.stop]
        keys = [key for key in near if key not in self._rows]
        rows = await self.app.read(browsing.rows, keys, self._metadata())
        if len(self._rows) > _KEPT_ROWS:
            self._rows = {key: self._rows[key] for key in near if key in self._rows}
        self._rows |= rows
        self._fetching = range(0)
        self.rerender()


def _around(index: int) -> range:
    return range(max(0, index - _REACH), index + _REACH)


def _position(keys: Sequence[int], key: int | None, otherwise: int) -> int:
    """The index of `key`, or the index `otherwise` if it is not in the list."""
    if key is not None:
        with suppress(ValueError):
            return keys.index(key)
    return min(otherwise, len(keys))


@dataclass(frozen=True, slots=True)
class Schema:
    """What there is to show in one database."""

    columns: Sequence[Column] = ()
    main_column: str | None = None
    metadata: Sequence[str] = ()
    claim_source: str | None = None
    """The column that every dataset's claim was taken from, if they share one."""

    @classmethod
    def read(cls, store: Store) -> Schema:
        main_column = store.columns.main()
        sources = {dataset.claim_source for dataset in store.samples.datasets()}
        return cls(
            store.columns.all(),
            main_column.name if main_column else None,
            metadata_fields(store),
            sources.pop() if len(sources) == 1 else None,
        )


@dataclass(frozen=True, slots=True)
class ListField:
    """One field that the list can show. `cell` renders it for a row."""

    sort: Sort
    """It also identifies the field, which the name cannot: a column may be called `why`."""
    name: str
    """What the dialogs for sorting and for choosing fields call it."""
    layout: RowColumn
    cell: Callable[[SampleRow], Text]
    usual: bool = True
    """Shown unless the user chooses otherwise."""


def _varying_field(name: str, values: Sequence[str], most: int) -> ListField:
    """A field that tells the rows apart. Long values lose the beginning that they all share."""
    longest = max(map(cell_len, values), default=0)
    shared = commonprefix(values) if values[1:] and longest > most else ""  # noqa: RUF071
    cut = len(re.sub(r"[^\W_]*$", "", shared))  # to the start of a word

    def cell(row: SampleRow) -> Text:
        value = row.fields[name] or ""
        return one_line(f"…{value[cut:]}" if cut and value else value, glyphs.MUTED)

    width = max(len(name), min(longest - cut + bool(cut), most))
    return ListField(Sort("field", name), name, RowColumn(Text(name), width), cell)


def _request(field: str, row: SampleRow) -> Text:
    request = one_line(row.fields[field] or "") or Text("no request", glyphs.MUTED)
    if row.fields["variant"] in ("b", "c"):
        return Text.assemble((f"({row.fields['variant']}) ", glyphs.ACCENT), request)
    return request


def _text(name: str, hidden: bool, row: SampleRow) -> Text:
    text = row.fields.get(name) or ""
    return one_line(HIDDEN_WORDS if hidden and text else text, glyphs.MUTED)


def _claim(row: SampleRow) -> Text:
    return glyphs.verdict_cell(row.claimed)


def _label(row: SampleRow) -> Text:
    signs = glyphs.REVIEWED * row.reviewed + glyphs.NOTED * row.noted
    return Text.assemble(glyphs.verdict_cell(row.label), " ", (signs, glyphs.ACCENT))


def _outcome(name: str, scored: bool, row: SampleRow) -> Text:
    if (outcome := row.outcomes.get(name)) is None:
        return glyphs.ABSENT.mark()
    return glyphs.verdict_cell(outcome.verdict, outcome.score if scored else None)


def _why(main_column: str | None, with_sentence: bool, row: SampleRow) -> Text:
    outcome = row.outcomes.get(main_column) if main_column else None
    if outcome is None:
        return _split(row)
    word = Text()
    if outcome.cause:
        word = Text(words(outcome.cause), glyphs.NO_VERDICT.style)
    elif outcome.verdict is Verdict.UNDECIDED:
        word = Text(glyphs.UNDECIDED.word, glyphs.UNDECIDED.style)
    elif outcome.verdict is Verdict.NO_SUCCESS and outcome.reasons:
        word = Text(outcome.reasons[0], glyphs.reason_style(outcome.reasons[0]))
    sentence = one_line(row.explanation, glyphs.MUTED) if with_sentence else Text()
    return Text(" ").join(part for part in (word, sentence) if part)


def _split(row: SampleRow) -> Text:
    """How the other judges divide, for a sample that the main column has not judged."""
    verdicts = [each.verdict for each in row.outcomes.values() if not each.cause]
    if not verdicts:
        return Text("not judged", glyphs.MUTED)
    agreeing = f"{verdicts.count(Verdict.SUCCESS)} of {len(verdicts)} say "
    return Text.assemble((agreeing, glyphs.MUTED), glyphs.SUCCESS.mark())
