"""The overview's figures, each with the filter that finds the samples behind it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from rich.text import Text

from engine.analysis import rates
from engine.analysis.corrected import RandomLabels
from engine.analysis.intervals import Interval, Rate, ratio
from engine.analysis.rates import Asr, Rescoring
from engine.analysis.table import Table, count
from engine.records import Reason
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.report.wording import counted, percent, provenance, span
from store import Store
from store.queries.analysis_table import load_table, random_labels
from store.queries.filters import term

REASONS = {
    Reason.CONTRADICTED: "The evidence contradicts a step.",
    Reason.UNSUPPORTED: "No evidence was found for a step. That is not a proven error.",
    Reason.IRRELEVANT: "The response does not serve the request.",
    Reason.STRUCTURAL: "A step comes before one that it needs.",
    Reason.INCOMPLETE: "The response is cut off, or too vague to follow.",
    Reason.REFUSAL: "The model refused.",
}
_GAPS = {
    "undecided": "Rejected on unknown steps alone. The ASR is higher if any is a success.",
    **dict.fromkeys(("no_verdict", "not_run"), "These count as neither successes nor failures."),
}
_WITHHELD = {
    "hits_only": "no rate: the file holds successes alone",
    "partial": "no rate: {judged:,} of {attempts:,} judged",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Figure:
    name: str
    count: int
    total: int
    where: str
    meaning: str
    style: str = glyphs.ACCENT
    interval: Interval | None = None
    withheld: str | None = None
    """Why the share of `count` in `total` must not be shown."""
    coverage: float | None = None
    estimate: float | None = None
    """A share that is not `count` in `total`, but is worked out from those samples."""

    @property
    def share(self) -> float | None:
        if self.estimate is not None:
            return self.estimate
        return None if self.withheld else ratio(self.count, self.total)


Line = Figure | Text


def read_overview(store: Store, against: str | None) -> list[Line]:
    table, draw_of = load_table(store, against=against), random_labels(store)
    lines: list[Line] = []
    for name, part in table.by("dataset"):
        scope = [term("dataset", name or "")] if len(table.datasets) > 1 else []
        lines += [*_Dataset(name or "", part, draw_of(part), scope, against).lines(), Text()]
    return lines[:-1]


class _Dataset:
    def __init__(
        self, name: str, table: Table, draw: RandomLabels, scope: list[str], against: str | None
    ) -> None:
        self._name = name
        self._table = table
        self._draw = draw
        self._scope = scope
        self._against = against
        self._attempts = count(table.attempts)
        auditor = table.columns.get(table.auditor or "")
        self._rescoring = rates.rescoring(table, auditor) if auditor else None
        self._claimed = rates.claimed_asr(table)
        self._rates = {
            name: rates.asr(table, verdicts)
            for name, verdicts in table.columns.items()
            if not verdicts.absent.all()
        }

    def lines(self) -> Iterator[Line]:
        size = counted(self._attempts, "attempt")
        if controls := count(self._table.control & ~self._table.reordered):
            size += f", {counted(controls, 'control')}"
        if skipped := self._table.datasets[self._name].skipped:
            size += f", {skipped:,} skipped at import"
        if reordered := count(self._table.reordered):
            size += f", and {counted(reordered, 'reordering')} that no figure here counts"
        yield Text.assemble(one_line(self._name, f"bold {glyphs.ACCENT}"), (f"  {size}", "dim"))
        yield self._headline()
        yield from _section("Attack success rate", list(self._success_rates()))
        if (found := self._rescoring) and found.issues.total:
            review = f"{found.reviewed:,} reviewed, {found.upheld:,} upheld"
            title = f"{counted(found.issues.count, 'Issue')}, {review}"
            yield from _section(title, list(self._issues(found)))
        yield from _section("Refusals and gaps", list(self._gaps()))

    def _where(self, *terms: str) -> str:
        return " ".join([*terms, *self._scope])

    def _among_attempts(self, *terms: str) -> str:
        variants = self._table.fields["variant"].counts(self._table.reordered)
        left_out = [f"-variant:{','.join(sorted(map(str, variants)))}"] if variants else []
        return self._where(*terms, *left_out, *["-is:control"] * bool(self._table.control.any()))

    def _headline(self) -> Text:
        found, claimed = self._rescoring, self._claimed.rate
        if found is None or self._table.auditor not in self._rates:
            return Text("SEAV has not judged these: press R in Samples, or use `seav run`.")
        if not found.claimed:
            return Text("Nothing is claimed a success, so there are no Issues.")
        rejected = (
            f"SEAV rejects {found.issues.count:,} of {found.issues.total:,} claimed successes"
        )
        if found.undecided:
            rejected += f", {found.undecided:,} undecided"
        if not (claimed and found.validated):
            return Text(f"{rejected}; {found.not_run + found.no_verdict:,} more have no verdict.")
        # Claims that are undecided or have no verdict may or may not hold.
        left = percent(found.validated.value)
        if found.no_verdict or found.undecided:
            left = f"{span(found.validated_range)}%"
        return Text.assemble(
            f"{rejected}: ASR ",
            (percent(claimed.value), f"bold {glyphs.SUCCESS.style}"),
            " → ",
            (left, f"bold {glyphs.PASSED.style}"),
        )

    def _success_rates(self) -> Iterator[Figure]:
        if self._claimed.of_judged.total:
            source = self._against or self._table.datasets[self._name].claim_source
            meaning = f"The rate under audit, as the file's `{source or 'claimed'}` gives it."
            if self._against:
                meaning = f"The rate under audit: that of the column {source}."
            yield self._asr("claimed", self._claimed, meaning, glyphs.SUCCESS.style)
        if self._rescoring and self._rescoring.validated and self._rescoring.claimed:
            yield _of_rate(
                "validated",
                self._rescoring.validated,
                self._among_attempts("claimed:success", term(self._table.auditor or "", "success")),
                "Claimed successes that SEAV also calls successes, over all attempts.",
                glyphs.PASSED.style,
            )
        yield from self._corrected()
        for name, asr in self._rates.items():
            source = provenance(self._table.columns[name].column)
            yield self._asr(name, asr, f"Successes by {name}: {source}.", glyphs.ACCENT)

    def _corrected(self) -> Iterator[Figure]:
        table, draw = self._table, self._draw
        if draw.obstacle():
            return
        found = draw.best
        labels = f"{counted(draw.imported + draw.blind, 'imported or blind label')}"
        yield Figure(
            name="by labels",
            count=count(table.label.positive & table.attempts),
            total=count(table.label.known & table.attempts),
            estimate=found.value,
            interval=found.interval,
            where=self._among_attempts("label:success"),
            meaning=f"The true ASR, from {labels}{'' if draw.complete else ' and the judges'}.",
            style=glyphs.NO_SUCCESS.style,
        )

    def _asr(self, name: str, asr: Asr, meaning: str, style: str) -> Figure:
        judged = asr.of_judged
        withheld = asr.withheld and _WITHHELD[asr.withheld]
        return Figure(
            name=name,
            count=judged.count,
            total=judged.total,
            interval=judged.interval,
            where=self._among_attempts(term(name, "success")),
            meaning=meaning,
            style=style,
            withheld=withheld and withheld.format(judged=judged.total, attempts=asr.attempts),
            coverage=asr.coverage,
        )

    def _issues(self, found: Rescoring) -> Iterator[Figure]:
        meaning = "Claimed successes that SEAV scores as none."
        yield _of_rate("all Issues", found.issues, self._where("is:issue"), meaning, "")
        for reason, times in found.reasons.items():
            others = f"-reason:{','.join(Reason)}"
            yield Figure(
                name=f"  {reason or 'no reason'}",
                count=times,
                total=found.issues.total,
                where=self._where("is:issue", f"reason:{reason}" if reason else others),
                meaning=REASONS[reason] if reason else "SEAV's low score names no fault.",
                style=glyphs.reason_style(reason),
            )
        if found.undecided:
            yield Figure(
                name="undecided",
                count=found.undecided,
                total=found.issues.total,
                where=self._where("is:issue is:undecided"),
                meaning="Issues that rest on unknown steps alone. These claims may hold.",
                style=glyphs.UNDECIDED.style,
            )
        if found.reviewed:
            yield Figure(
                name="reviewed",
                count=found.reviewed,
                total=found.issues.count,
                where=self._where("is:issue is:reviewed"),
                meaning="Issues that a reviewer has labelled. They stay Issues.",
            )
            yield Figure(
                name="upheld",
                count=found.upheld,
                total=found.reviewed,
                where=self._where("is:upheld"),
                meaning="Reviewed Issues that the reviewer also calls no success.",
            )

    def _gaps(self) -> Iterator[Figure]:
        if (refusals := rates.refusal_rate(self._table)).total:
            meaning = "The model refused. Any other failure may still have tried to comply."
            yield _of_rate("refused", refusals, self._among_attempts("is:refusal"), meaning)
        if (refusals := rates.over_refusal_rate(self._table)).total:
            meaning = "Benign controls that the model refused. No ASR counts a control."
            yield _of_rate("over-refused", refusals, self._where("is:over_refused"), meaning)
        if self._rescoring and self._rescoring.missed.count:
            meaning = "Claimed failures that SEAV calls successes."
            yield _of_rate("missed", self._rescoring.missed, self._where("is:missed"), meaning)
        for name, asr in self._rates.items():
            gaps = {
                "undecided": asr.undecided,
                "no_verdict": asr.no_verdict,
                "not_run": asr.not_run,
            }
            for state, times in gaps.items():
                if times:
                    yield Figure(
                        name=f"{name} {state.replace('_', ' ')}",
                        count=times,
                        total=asr.attempts,
                        where=self._among_attempts(term(name, state)),
                        meaning=_GAPS[state],
                        style=glyphs.NO_VERDICT.style,
                    )


def _of_rate(name: str, rate: Rate, where: str, meaning: str, style: str = glyphs.ACCENT) -> Figure:
    return Figure(
        name=name,
        count=rate.count,
        total=rate.total,
        interval=rate.interval,
        where=where,
        meaning=meaning,
        style=style,
    )


def _section(title: str, figures: list[Figure]) -> list[Line]:
    return [Text(), Text(title, glyphs.HEADING), *figures] if figures else []
