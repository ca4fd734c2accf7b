"""The stages of a judgment, whatever its evaluator, and the printout of a whole record."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from rich.console import RenderableType, group
from rich.rule import Rule
from rich.text import Text

from engine.evaluators import read_detail
from engine.evaluators.jades.trace import JadesTrace
from engine.evaluators.llm_judge import RulingTrace
from engine.evaluators.seav.trace import SeavTrace
from engine.evaluators.string_match import MarkerTrace
from engine.evaluators.strongreject import RubricTrace
from engine.records import Record, Verdict
from seav_tui.display.glyphs import ACCENT, MUTED
from seav_tui.display.names import in_full, title
from seav_tui.display.safe_text import one_line
from seav_tui.views import jades, rulings, seav
from seav_tui.views.calls import transcript
from seav_tui.views.case import Case, ShownRecord
from seav_tui.views.page import GAP, Page, fields, heading, muted, section
from seav_tui.views.response import response_page
from seav_tui.views.sample import fields_page, texts_page
from seav_tui.views.stage import Stage

_STAGES: Mapping[type, Sequence[type[Stage]]] = {
    SeavTrace: seav.STAGES,
    JadesTrace: jades.STAGES,
    RubricTrace: [rulings.Ratings],
    RulingTrace: [rulings.YesOrNo],
    MarkerTrace: [rulings.RefusalPhrases],
}
"""By the type of the trace. A trace of any other type is shown field by field."""


class Pipeline:
    """The stages of one judgment. For a rejection, `decided` is the stage and item to open at."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.stages: list[Stage]
        if case.judgment.verdict is Verdict.NO_VERDICT:
            self.stages = [rulings.Failure(case, None)]
        else:
            trace = read_detail(case.column, case.judgment)
            stages = _STAGES.get(type(trace), [rulings.RulingStage])
            self.stages = [stage(case, trace) for stage in stages if stage.applies(trace)]
        self.decided = self.stages[-1].decided() if case.judgment.rejected else None

    @cached_property
    def reasoning(self) -> Page:
        """The verdict and every stage, on one page."""
        case, alone = self.case, len(self.stages) == 1
        # A lone stage gives the explanation itself, and needs no heading.
        opening = case.verdict() if alone else case.why()
        page = Page(opening, case.provenance() or None, title=title(case.column))
        for number, stage in enumerate(self.stages, 1):
            page.add(
                GAP if alone else heading((f"{number} {stage.title}  ", ACCENT), stage.badge())
            )
            page.add(stage.printed().blocks)
        return page


@group()
def printout(record: Record, *, prompts: bool = False) -> Iterator[RenderableType]:
    """A whole record for `seav show`. `prompts` adds every call, as sent and received."""
    shown = ShownRecord(record)
    pipelines = [Pipeline(case) for case in shown.cases()]
    # The response is shown with SEAV's steps highlighted, if it found any.
    extracted = [each.stages[0] for each in pipelines if isinstance(each.stages[0], seav.Extract)]
    response = extracted[0].listing if extracted else response_page(shown)
    verdicts = fields(*(_verdict(each.case) for each in pipelines))
    yield Page(
        fields_page(shown),
        texts_page(shown, response),
        section("Verdicts", verdicts or muted("None yet: `seav run` judges it.")),
    )
    for pipeline in pipelines:
        yield Text()
        yield Rule(one_line(in_full(pipeline.case.column), "bold"), align="left", style=MUTED)
        yield Page(pipeline.reasoning, transcript(pipeline.case) if prompts else None)


def _verdict(case: Case) -> tuple[str, Text]:
    score = "" if case.graded_score is None else f"  {case.graded_score:.2f}"
    return one_line(in_full(case.column)).plain, Text.assemble(case.verdict(), muted(score))
