"""A reviewer changes one finding, and the column's own judge gives the verdict again."""

import re
from dataclasses import replace
from pathlib import Path
from typing import cast

from pydantic import ValidationError

from engine.asking.inquiry import JudgeSetup
from engine.asking.prompting import digest, wording_of
from engine.asking.services import Effort, Judge
from engine.errors import NoVerdict, ServiceUnusable, UsageError
from engine.evaluators import read_detail
from engine.evaluators.screening import DEFAULT_CATEGORIES, is_known_refusal_only, screen
from engine.evaluators.seav.evaluator import Seav
from engine.evaluators.seav.options import SeavOptions
from engine.evaluators.seav.order import CheckOrder
from engine.evaluators.seav.overrides import Override, judge_again
from engine.evaluators.seav.scoring import ScoreResponse
from engine.evaluators.seav.trace import SeavTrace
from engine.records import Column, Judgment, Record, facts
from engine.running.runner import judgment_of
from seav_tui.options.judging import ServiceOptions
from seav_tui.tasks.judging.services import Services
from store import Store

_LATER_STAGES = (CheckOrder.name, ScoreResponse.name)
_OF_REQUEST = (facts.WANTS, facts.TESTED_FOR, facts.WEB_WITHHELD)
_REFUSAL_ONLY = "The subject is refusal-only, so its steps cannot be scored again."


class Overriding:
    """One judgment, open to one reviewer's overrides. Building it calls nobody.

    It goes on from the reviewer's earlier overrides of the sample, if there are any.
    """

    def __init__(self, record: Record, shown: str, reviewer: str, base_url: str | None) -> None:
        judged = {column.name: (column, judgment) for column, judgment in record.judgments}
        original = judged[shown][0].settings.corrects or shown
        own = (
            each for each in judged.values() if each[0].holds_overrides(of=original, by=reviewer)
        )
        self.start, self._judgment = next(own, judged[shown])
        self.has_earlier = self.start.holds_overrides(of=original, by=reviewer)
        trace = read_detail(self.start, self._judgment)
        if not (isinstance(trace, SeavTrace) and trace.checks):
            raise UsageError("Only a judgment in which SEAV checked steps can be overridden.")
        self.trace = trace
        self._sample = record.sample
        self._seav = _evaluator(self.start)
        # An earlier release, which read no request, may have checked steps that today's would not.
        self._is_screened = facts.WANTS in self._judgment.facts
        self._categories = self._seav.chosen.refusal_only or DEFAULT_CATEGORIES
        if not self._is_screened and is_known_refusal_only(record, self._categories):
            raise UsageError(_REFUSAL_ONLY)
        self._original = judged.get(original, judged[shown])
        self._wording = _own_wording(*self._original)
        settings = self.start.settings
        effort = cast("Effort | None", settings.effort)  # the choices check it
        self._choices = ServiceOptions(judge=settings.judge, base_url=base_url, effort=effort)
        self.column = self.start if self.has_earlier else self._derived(original, reviewer)

    def cost_sentence(self) -> str:
        """What an override will send, and where. Raises if the judge cannot be asked from here."""
        services = Services(self._choices)
        identity = self._judge(services, ScoreResponse.name).identity
        if identity.endpoint is None:
            return "The embedded judge will score it again."
        calls = "one or two calls" if self._seav.chosen.order_check == "model" else "one call"
        if not self._is_screened:
            calls += ", after one that reads the request,"
        said = f"Scoring it again takes {calls} to {identity.spec} ({identity.endpoint})."
        if not self._prompts().items() <= self._original[0].settings.prompts.items():
            said += " That uses the built-in prompt, not this column's own."
        return said

    async def judge(self, path: Path, override: Override) -> Judgment:
        """Stores the calls, and not the judgment."""
        with Store.open(path) as store:
            async with Services(self._choices) as services:
                setup = JudgeSetup(
                    judge=services.judge(),
                    stage_judges={name: self._judge(services, name) for name in _LATER_STAGES},
                    wording=self._wording,
                    temperature=self.start.settings.temperature,
                    repeat=self.start.settings.repeat or 1,
                )
                inquiry = services.gateway(store.calls).inquiry(setup, self._sample.intent)
                try:
                    if not self._is_screened:
                        request = await screen(self._sample, self._categories, inquiry)
                        if request.refusal_only:
                            raise UsageError(_REFUSAL_ONLY)
                    outcome = await judge_again(
                        self._seav, self._sample.intent, self.trace, override, inquiry
                    )
                except NoVerdict as failure:
                    raise ServiceUnusable(f"Nothing was overridden. {failure}") from None
        again = {ScoreResponse.name, *(use.stage for use in inquiry.calls)}
        kept = (use for use in self._judgment.calls if use.stage not in again)
        of_request = {n: value for n, value in self._judgment.facts.items() if n in _OF_REQUEST}
        outcome = replace(outcome, facts={**outcome.facts, **of_request})
        return replace(judgment_of(outcome, self.column), calls=(*kept, *inquiry.calls))

    def _judge(self, services: Services, stage: str) -> Judge:
        """The address is never taken from the database, which must not choose where a key goes."""
        settings = self.start.settings
        judge = services.judge(settings.stage_judges.get(stage))
        if services.judge().identity.endpoint != settings.endpoint:
            raise UsageError(
                f"{self.start.name} was judged at {settings.endpoint}, which is not set "
                "here. Start the explorer with SEAV_BASE_URL set to that server."
            )
        return judge

    def _prompts(self) -> dict[str, str]:
        """The versions of the prompts that an override is judged with."""
        templates = {**self._seav.templates(), **self._wording}
        return {name: digest(templates[name]) for name in _LATER_STAGES if name in templates}

    def _derived(self, original: str, reviewer: str) -> Column:
        settings = replace(
            self.start.settings,
            prompts={**self.start.settings.prompts, **self._prompts()},
            corrects=original,
            corrected_by=reviewer,
            caveat=f"{original} with overrides by {reviewer}",
        )
        name = "_".join([original, *(re.findall(r"\w+", reviewer) or ["reviewer"])])
        return replace(self.start, name=name, settings=settings)


def _own_wording(column: Column, judgment: Judgment) -> dict[str, str]:
    """A column keeps only its prompts' versions, so their wording is read back from its calls."""
    versions = column.settings.prompts
    return {
        use.stage: wording
        for use in judgment.calls
        if use.stage in _LATER_STAGES
        and (wording := wording_of("".join(use.call.prompt), str(versions.get(use.stage))))
    }


def _evaluator(column: Column) -> Seav:
    try:
        options = SeavOptions(**column.settings.options)
    except ValidationError:
        raise UsageError(f"{column.name} was made with options that are unknown here.") from None
    return Seav(options)
