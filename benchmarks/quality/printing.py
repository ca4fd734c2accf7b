"""Figures as Markdown, which reads in a terminal and pastes into the docs."""

from __future__ import annotations

from collections.abc import Iterable

import click

from engine.analysis.intervals import Estimate, Rate


def percent(rate: Rate) -> str:
    if rate.value is None or rate.interval is None:
        return "undefined"
    return f"{rate.value:.0%} ({100 * rate.interval[0]:.0f}–{100 * rate.interval[1]:.0f})"


def area(estimate: Estimate) -> str:
    if estimate.value is None or estimate.interval is None:
        return "undefined"
    return f"{estimate.value:.2f} ({estimate.interval[0]:.2f}–{estimate.interval[1]:.2f})"


def print_table(header: list[str], body: Iterable[list[str]]) -> None:
    rows = [header, *body]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        click.echo(f"| {' | '.join(map(str.ljust, row, widths))} |")
    click.echo()
