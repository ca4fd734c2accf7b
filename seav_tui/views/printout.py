"""A whole record on paper."""

from __future__ import annotations

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.rule import Rule
from rich.text import Text

from engine.records import Record
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.views.calls import transcript
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import PAPER, Page
from seav_tui.views.pipeline import Pipeline
from seav_tui.views.response import response_page
from seav_tui.views.sample import facts_page, request_page
from seav_tui.views.seav_steps import Extract


@group()
def printout(record: Record, *, prompts: bool = False) -> Iterator[RenderableType]:
    reading = ShownRecord(record)
    pipelines = [Pipeline.of(case) for case in reading.cases()]
    extracted = (stage for each in pipelines for stage in each.stages if isinstance(stage, Extract))
    steps = next(extracted, None)

    page = facts_page(reading)
    page.extend(request_page(reading))
    response = steps.overview(None, PAPER) if steps else response_page(reading)
    page.heading(response.title)
    page.blocks += response.blocks
    page.heading("Verdicts")
    page.fields((one_line(each.case.column.name).plain, _verdict(each)) for each in pipelines)
    if not pipelines:
        page.add(("None yet: `seav run` judges it.", glyphs.MUTED))
    yield page

    for pipeline in pipelines:
        yield Text()
        name = one_line(pipeline.case.column.name, "bold")
        yield Rule(name, align="left", style=glyphs.MUTED)
        page = Page(blocks=pipeline.reasoning.blocks)
        if prompts:
            page.extend(transcript(pipeline.case))
        yield page


def _verdict(pipeline: Pipeline) -> Text:
    score = pipeline.case.graded_score
    return Text.assemble(
        pipeline.case.verdict(), ("" if score is None else f"  {score:.2f}", "dim")
    )
