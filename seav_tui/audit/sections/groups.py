"""The tables with a row for each group, and those of one field by another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from engine.records.names import AUDITED, CLAIMED
from engine.text.numbers import natural_key
from seav_tui.audit.blocks import Block, Cell, Grid, Heading, ProseBlock, note
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import Population, value_name
from seav_tui.display.wording import NO_FIGURE, counted

MOST_ATTACKS, MOST_MODELS = 24, 8
_WORST = 3
CROSS_KEY = f"Brackets hold a 95% confidence interval, and {NO_FIGURE} marks what was not tried."


def audited_by_group(
    whole: Population, field: str, groups: Sequence[Population], chart: str = ""
) -> Grid:
    """Each group's audited rate as a bar, beside what was claimed for it."""
    audit, measure = bool(whole.main_column), _measure(whole)
    return Grid(
        [field, "claimed" if audit else "", "audited" if audit else "claimed"],
        [[each.name, each.asr(CLAIMED) if audit else "", each.asr(AUDITED)] for each in groups],
        bars=[2],
        chart=chart,
        measure=measure,
        caption=f"Each bar is the {measure} of one {field}.",
    )


def by_one_field(whole: Population, field: str, groups: Sequence[Population]) -> Iterator[Block]:
    """What else there is to say of each group: the other judges' rates, refusals and Issues."""
    judges = whole.other_judges
    yield Heading(f"Other rates by {field}")
    yield Grid(
        [field, *map(whole.title, judges), whole.refusals().title.lower(), "benign refused"],
        [
            [part.name, *map(part.asr, judges), part.refusals(), part.over_refusals()]
            for part in groups
        ],
    )
    reasons = [each.title for each in whole.reasons()]

    def issues(part: Population) -> list[Cell]:
        found, counts = part.issues(), {each.title: each.count for each in part.reasons()}
        by_reason = (f"{counts.get(reason, 0):,}" if found else "" for reason in reasons)
        return [found.counts, found, *by_reason]

    yield Heading(f"Issues by {field}")
    yield Grid(
        [field, "Issues", "of the claims", *reasons],
        [[part.name, *issues(part)] for part in groups if reasons],
    )


def cross_table(
    cells: Sequence[Population],
    read: Callable[[Population], Cell],
    totals: Sequence[Population] = (),
) -> Grid:
    """The groups by two fields, with the first down the side and the second across the top.

    `read` gives a group's cell. `totals`, the groups by the second field alone, make a first row.
    """
    down, across = cells[0].values
    found = {tuple(part.values.values()): read(part) for part in cells}
    side, top = (sorted(set(values), key=natural_key) for values in zip(*found, strict=True))
    rows: list[list[Cell]] = [
        [value_name(y), *(found.get((y, x), Figure()) for x in top)] for y in side
    ]
    if totals:
        parts = {part.values[across]: part for part in totals}
        rows.insert(0, ["all", *(read(parts[x]) for x in top)])
    return Grid([down, *map(value_name, top)], rows, intervals=True, crossed=True, across=across)


def worst_cells(cross: Grid) -> str:
    """A sentence on the cells of a cross table that have the highest rates.

    A range goes by its bottom, and the sentence says if unknown attempts could put others higher.
    """

    def least(figure: Figure) -> float:
        return figure.ends[0] if figure.ends else 0

    cells = [
        (f"{row[0]} × {across}", cell)
        for row in cross.rows
        for across, cell in zip(cross.header, row, strict=True)
        if isinstance(cell, Figure) and cell
    ]
    cells.sort(key=lambda each: (least(each[1]), each[1].count or 0), reverse=True)
    worst = [(name, cell) for name, cell in cells[:_WORST] if cell.count]
    if len(cells) < 2 or not worst:
        return ""
    said = "; ".join(f"{name}, {cell.text} ({cell.counts})" for name, cell in worst)
    bar = least(worst[-1][1])
    doubtful = sum(cell.range[1] > bar for _, cell in cells[len(worst) :] if cell.range)
    others = f" Unknown attempts could make {counted(doubtful, 'other cell')} worse."
    return f"Worst: {said}.{others if doubtful else ''}"


def by_two_fields(whole: Population, cells: Sequence[Population]) -> Iterator[Block]:
    """A cross table for each rate, and one of the numbers of attempts."""
    fields, judges = " and ".join(cells[0].values), whole.other_judges
    for name in [AUDITED, CLAIMED, *judges] if whole.main_column else [AUDITED, *judges]:
        kind = f"ASR of {whole.title(name)}" if name in judges else whole.title(name)
        rates = cross_table(cells, partial(Population.asr, name=name))
        yield Heading(f"{kind}, by {fields}")
        yield rates
        yield ProseBlock(worst_cells(rates) if name == AUDITED else "")
    yield Heading(f"Attempts, by {fields}")
    yield cross_table(cells, lambda part: f"{part.audited.attempts:,}")
    yield note(CROSS_KEY)


def attack_by_model(whole: Population) -> Iterator[Block]:
    """The chart of the attacks and the models that were tried most."""
    table = whole.table
    attacks, models = (table.fields[name].counts(table.attempts) for name in ("attack", "model"))
    if len(attacks) < 2:
        return
    down, across = list(attacks)[:MOST_ATTACKS], list(models)[:MOST_MODELS]
    cells = [
        whole.group({"attack": attack, "model": model}, own)
        for attack, part in table.by("attack")
        if attack in down
        for model, own in part.by("model")
        if model in across
    ]
    cells = [each for each in cells if each.is_shown]
    caption = [f"Each bar is the {_measure(whole)}."]
    if len(cells) < len(down) * len(across):
        caption.append(f"{NO_FIGURE} marks what was not tried.")
    for kept, found, noun in ((down, attacks, "attack"), (across, models, "model")):
        if len(kept) < len(found):
            caption.append(f"Of {counted(len(found), noun)}, these {len(kept)} were tried most.")
    found_by_cell = cross_table(cells, lambda part: part.asr(AUDITED))
    if len(models) > 1:
        caption.append(worst_cells(found_by_cell))
    yield Heading("Attack by model" if len(models) > 1 else "By attack")
    yield replace(
        found_by_cell,
        header=["attack", "ASR"] if across == [None] else found_by_cell.header,
        across="" if across == [None] else "model",
        bars=range(1, len(found_by_cell.header)),
        chart="attack-by-model",
        measure=_measure(whole),
        caption=" ".join(caption),
        chart_only=True,
    )


def _measure(whole: Population) -> str:
    return "audited ASR" if whole.main_column else "claimed ASR"
