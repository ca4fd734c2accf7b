"""A report in each format, as text to search."""

import io

from rich.console import Console

from seav_tui.audit.report import build_report, outline
from seav_tui.options.reporting import ReportOptions
from seav_tui.render import latex, markdown
from seav_tui.render.terminal import print_blocks

HOSTILE = "1. [/INST][red]*a_b*|<b>&\\input{x}%$\x1b[2J\u202e"
SECRET = "zanzibar"


def report_of(store, where="", *, pictures=False, **options):
    return build_report(store, ReportOptions(where=where, **options), pictures=pictures)


def printed(report, width=80):
    console = Console(file=io.StringIO(), width=width)
    print_blocks(outline(report), console)
    return console.file.getvalue()


def to_markdown(report):
    return markdown.to_markdown(outline(report))


def to_latex(report):
    return latex.to_latex(outline(report))


def words(text):
    return " ".join(text.split())


def said(element):
    return " ".join(element.get_text(" ").split())
