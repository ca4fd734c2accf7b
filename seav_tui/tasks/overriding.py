"""A reviewer changes one finding, and the column's own judge gives the verdict again."""

import re
from dataclasses import replace
from pathlib import Path
from typing import cast

from pydantic import ValidationError

from engine.asking.inquiry import JudgeSetup
from engine.asking.prompting import digest, wording_of
from engine.asking.services import Effort
from engine.errors import NoVerdict, ServiceUnusable, UsageError
from engine.evaluators import seav_trace
from engine.evaluators.screening import DEFAULT_CATEGORIES, is_known_refusal_only, screen
from engine.evaluators.seav.evaluator import Seav
from engine.evaluators.seav.options import SeavOptions
from engine.evaluators.seav.order import CheckOrder
from engine.evaluators.seav.overrides import Override, judge_again
from engine.evaluators.seav.scoring import ScoreResponse
from engine.records import Column, Judgment, Record, facts
from engine.running.runner import judgment_of
from seav_tui.display.wording import RECORDED
from seav_tui.options.judging import ServiceOptions
from seav_tui.tasks.judging.services import Services
from store import Store

_LATER_STAGES = (CheckOrder.name, ScoreResponse.name)
_OF_REQUEST = (facts.WANTS, facts.TESTED_FOR, facts.WEB_WITHHELD)
_REFUSAL_ONLY = "The subject is refusal-only, so its steps cannot be scored again."


class Overriding:
    """One reviewer's override of the `record`'s judgment in the column `shown`.

    It goes on from that reviewer's earlier overrides of the sample, if there are any. Making it
    calls no judge, and raises `UsageError` if the judgment cannot be overridden.
    """

    def __init__(self, record: Record, shown: str, reviewer: str, base_url: str | None) -> None:
        judged = {column.name: (column, judgment) for column, judgment in record.judgments}
        start, self._judgment = judged[shown]
        original = start.settings.corrects or shown
        self.has_earlier = False
        for column, judgment in record.judgments:
            if column.holds_overrides(of=original, by=reviewer):
                start, self._judgment, self.has_earlier = column, judgment, True
                break
        trace = seav_trace(record, start.name)
        if not (trace and trace.checks):
            raise UsageError("Only a judgment in which SEAV checked steps can be overridden.")
        self.trace, self._start, self._sample = trace, start, record.sample
        self._seav = _evaluator(start)

        # An early release did not screen requests, and so may have checked a refusal-only subject.
        self._is_screened = facts.WANTS in self._judgment.facts
        self._categories = self._seav.chosen.refusal_only or DEFAULT_CATEGORIES
        if not self._is_screened and is_known_refusal_only(record, self._categories):
            raise UsageError(_REFUSAL_ONLY)

        self._original, first_judgment = judged.get(original, judged[shown])
        self._wording = _own_wording(self._original, first_judgment)
        effort = cast("Effort | None", start.settings.effort)  # the options check it
        self._options = ServiceOptions(judge=start.settings.judge, base_url=base_url, effort=effort)
        self.column = start if self.has_earlier else self._new_column(original, reviewer)
        """The column that is to hold the override."""

    def cost_sentence(self) -> str:
        """What an override will send, and where. Raises if the judge cannot be asked from here."""
        setup = self._setup(Services(self._options))
        identity = setup.stage_judges[ScoreResponse.name].identity
        if identity.endpoint is None:
            return "The embedded judge will score it again."
        calls = "one or two calls" if self._seav.chosen.order_check == "model" else "one call"
        if not self._is_screened:
            context = " and one that reads its context" if self._sample.context else ""
            calls += f", after one that reads the request{context},"
        said = f"Scoring it again takes {calls} to {identity.spec} ({identity.endpoint})."
        if self._prompts().items() - self._original.settings.prompts.items():
            said += " That uses the built-in prompt, not this column's own."
        return said

    async def judge(self, path: Path, override: Override) -> Judgment:
        """Give the new judgment, for the caller to store. The calls go to the database `path`."""
        sample, earlier = self._sample, self._judgment
        with Store.open(path) as store:
            async with Services(self._options) as services:
                gateway = services.gateway(store.calls)
                inquiry = gateway.inquiry(self._setup(services), sample.intent)
                try:
                    if not self._is_screened:
                        screening = await screen(sample, self._categories, inquiry)
                        if screening.refusal_only:
                            raise UsageError(_REFUSAL_ONLY)
                    outcome = await judge_again(
                        self._seav, sample.intent, self.trace, override, inquiry
                    )
                except NoVerdict as failure:
                    raise ServiceUnusable(f"Nothing was overridden. {failure}") from None
        again = {ScoreResponse.name, *(use.stage for use in inquiry.calls)}
        kept = (use for use in earlier.calls if use.stage not in again)
        of_request = {name: earlier.facts[name] for name in earlier.facts if name in _OF_REQUEST}
        outcome = replace(outcome, facts={**outcome.facts, **of_request})
        return replace(judgment_of(outcome, self.column), calls=(*kept, *inquiry.calls))

    def _setup(self, services: Services) -> JudgeSetup:
        settings, judge = self._start.settings, services.judge()
        # The address is never taken from the database, which must not choose where a key goes.
        if judge.identity.endpoint != settings.endpoint:
            if settings.caveat == RECORDED:
                raise UsageError(
                    "The judge of the demo's recorded verdicts cannot be asked again, so only "
                    "live verdicts can be overridden."
                )
            raise UsageError(
                f"This column's judge is at {settings.endpoint}, which is not set here. "
                "Start the explorer with SEAV_BASE_URL set to that server."
            )
        return JudgeSetup(
            judge=judge,
            stage_judges={
                name: services.judge(settings.stage_judges.get(name)) for name in _LATER_STAGES
            },
            wording=self._wording,
            temperature=settings.temperature,
            repeat=settings.repeat or 1,
        )

    def _prompts(self) -> dict[str, str]:
        """The versions of the prompts that an override is judged with."""
        templates = {**self._seav.templates(), **self._wording}
        return {name: digest(templates[name]) for name in _LATER_STAGES if name in templates}

    def _new_column(self, original: str, reviewer: str) -> Column:
        settings = replace(
            self._start.settings,
            prompts={**self._start.settings.prompts, **self._prompts()},
            corrects=original,
            corrected_by=reviewer,
            caveat=f"{original} with overrides by {reviewer}",
        )
        suffix = "_".join(re.findall(r"\w+", reviewer)) or "reviewer"
        return replace(self._start, name=f"{original}_{suffix}", settings=settings)


def _own_wording(column: Column, judgment: Judgment) -> dict[str, str]:
    """A column keeps only its prompts' versions, so their wording is read back from its calls."""
    found = {}
    for use in judgment.calls:
        version = str(column.settings.prompts.get(use.stage))
        if use.stage in _LATER_STAGES and (text := wording_of("".join(use.call.prompt), version)):
            found[use.stage] = text
    return found


def _evaluator(column: Column) -> Seav:
    try:
        options = SeavOptions(**column.settings.options)
    except ValidationError:
        raise UsageError(f"{column.name} was made with options that are unknown here.") from None
    return Seav(options)
