"""The stages of a judgment, whatever its evaluator."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rich.text import Text

from engine.evaluators import read_detail
from engine.evaluators.jades.trace import JadesTrace
from engine.evaluators.seav.trace import SeavTrace
from engine.records import Verdict
from seav_tui.display import glyphs
from seav_tui.views import jades
from seav_tui.views.case import Case, Stage
from seav_tui.views.page import Page
from seav_tui.views.rulings import Failure, RulingStage
from seav_tui.views.seav_order import OrderStage
from seav_tui.views.seav_score import ScoreStage, decided_at
from seav_tui.views.seav_steps import Extract, Verify


@dataclass(frozen=True)
class Pipeline:
    case: Case
    stages: Sequence[Stage]
    decided: tuple[str, int | None] | None = None
    """For a `no_success`, the name of the stage that decided it, and the item."""

    @classmethod
    def of(cls, case: Case) -> Pipeline:
        judgment = case.judgment
        if judgment.verdict is Verdict.NO_VERDICT:
            return cls(case, [Failure(case)])
        rejected = judgment.verdict is Verdict.NO_SUCCESS
        trace = read_detail(case.column, judgment)
        if isinstance(trace, SeavTrace):
            stages = [stage(case, trace) for stage in (Extract, Verify, OrderStage, ScoreStage)]
            return cls(case, stages, decided_at(trace, judgment.reason) if rejected else None)
        if isinstance(trace, JadesTrace):
            points = jades.Points(case, trace)
            checked = [jades.FactsStage(case, trace)] if trace.facts else []
            decided = (points.name, points.costliest()) if rejected else None
            return cls(case, [jades.Clean(case, trace), *checked, points], decided)
        return cls(case, [RulingStage(case, trace)])

    @cached_property
    def reasoning(self) -> Page:
        """The verdict and every stage, on one page."""
        page = Page(self.case.column.name)
        # A lone stage gives the explanation itself.
        page.add(self.case.why() if len(self.stages) > 1 else self.case.verdict())
        if provenance := self.case.provenance():
            page.add(provenance)
        for number, stage in enumerate(self.stages, 1):
            if len(self.stages) > 1:
                page.heading(Text(f"{number} {stage.title}  ", glyphs.ACCENT), stage.badge())
            else:
                page.gap()
            page.blocks += stage.printed().blocks
        return page
