"""Puts a report's parts in order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from seav_tui.display import glyphs
from seav_tui.report.blocks import Block, Bullets, Grid, Heading, Paragraph
from seav_tui.report.figures import Figures
from seav_tui.report.lookup import group_name, present
from seav_tui.report.sections import TABLES, Section, compared
from seav_tui.report.summary import gaps, summary
from seav_tui.report.wording import column_of, counted, listed, provenance, success_rule


def outline(report: Figures) -> list[Block]:
    return [block for block in _blocks(report) if not _empty(block)]


def _empty(block: Block) -> bool:
    if isinstance(block, Grid):
        return not block.rows
    return not (block.items if isinstance(block, Bullets) else block.text)


def _blocks(report: Figures) -> Iterator[Block]:
    warnings = [warning["message"] for warning in report["warnings"]]
    if not report["samples"]:
        where = report["where"]
        yield Paragraph(f"No sample matches {where}" if where else "The database has no samples.")
        yield Bullets(warnings, "!", glyphs.DOUBTFUL.style)
        return
    yield Paragraph(_scope(report), glyphs.MUTED)
    sections = report["sections"]
    if "summary" in sections:
        yield from summary(report)
    for name in sections:
        if name in TABLES:
            yield from _section(report, *TABLES[name])
    if "compare" in report:
        yield from _section(report, " against ".join(report["compare"]["columns"]), compared)
    if "methods" in sections:
        yield Heading("Methods")
        yield Paragraph(report["methods"])
    if columns := present(report):
        yield Heading("Who judged")
        yield Bullets(_judges(columns))
    yield Bullets([*gaps(report), *warnings], "!", glyphs.DOUBTFUL.style)


def _section(report: Figures, title: str, section: Section) -> Iterator[Block]:
    yield Heading(title)
    yield from section(report, report)
    for group in report["groups"]:
        yield Heading(f"{title}, {report['by']} {group_name(group)}", level=2)
        yield from section(report, group)


def _scope(report: Figures) -> str:
    parts = [f"{counted(report['samples'], 'sample')} of {listed(list(report['datasets']), 4)}"]
    if reordered := report["samples"] - report["attempts"]:
        parts.append(f"{counted(reordered, 'reordering')} left out of ASR")
    if report["where"]:
        parts.append(f"filter: {report['where']}")
    if report["all_negative"]:
        parts.append("all taken as negative")
    elif report["partial"] == "drop":
        parts.append("partial labels dropped")
    return " · ".join(parts)


def _judges(columns: dict[str, Figures]) -> list[str]:
    names = defaultdict(list)
    for name, figures in columns.items():
        threshold = figures["threshold"]
        shown = name if threshold is None else f"{name} ({success_rule(threshold)})"
        names[provenance(column_of(name, figures))].append(shown)
    return [f"{', '.join(alike)}: {source}" for source, alike in names.items()]
