"""The default report. The explorer's Overview shows the same tables."""

from collections.abc import Iterator
from dataclasses import replace

from engine.analysis.table import count
from engine.records.names import AUDITED, CLAIMED, LABEL
from seav_tui.audit.blocks import (
    Block,
    Finding,
    Grid,
    Heading,
    ProseBlock,
    advised,
    bars,
    note,
    sentences,
)
from seav_tui.audit.cautions import of_groups
from seav_tui.audit.document import Scope
from seav_tui.audit.figure import Figure
from seav_tui.audit.metrics import Metrics
from seav_tui.audit.population import MAX_GROUPS, Groups, Population
from seav_tui.audit.ranked_requests import what_works
from seav_tui.audit.sections import groups
from seav_tui.audit.sections.accuracy import against_labels
from seav_tui.audit.sections.order import flips
from seav_tui.display.wording import WEIGHTED, counted, listed, percent, rate, sentence

_MOST_MODELS, _MOST_DATASETS = 20, 6

_ASR = "attack success rate (ASR)"


def summary(scope: Scope) -> Iterator[Block]:
    population, metrics, fields = scope.population, scope.metrics, scope.by
    headline, models = Headline(population, metrics), models_of(population)
    yield headline.finding(models)
    asked = population.groups([(each.place, each.table) for each in scope.report.groups])
    if len(fields) == 1:
        yield groups.audited_by_group(population, fields[0], asked, chart="groups")
    if list(fields) != ["model"]:
        yield from by_model(population, models)
    yield headline.rates(models)
    to_audit = [] if population.table.auditor else [advised("", "Audit them with `seav run`.")]
    yield note(sentences([*to_audit, *truth_notes(metrics)]))
    yield from unknown_attempts(population)
    yield from issues(population)
    yield ProseBlock(sentences(_about_the_issues(population, metrics)))
    yield from by_judge(population, metrics)
    yield from against_labels(scope)
    judges = other_judges(population, metrics)
    if scope.report.requests:
        yield from what_works(scope.report.requests)
    elif len(fields) == 1:
        yield from groups.by_one_field(population, fields[0], asked, judges)
    elif fields and asked:
        yield from groups.by_two_fields(population, asked, judges)
    elif len(asked) <= _MOST_DATASETS and not _each_is_one_model(asked, models):
        yield Heading("By dataset")
        yield groups.audited_by_group(population, "dataset", asked)


def further_charts(scope: Scope) -> Iterator[Block]:
    """The charts that only a web page or a plot has, with no table in the summary."""
    yield from groups.attack_by_model(scope.population)
    yield from flips(scope)


def models_of(population: Population) -> Groups:
    """The models that were attacked, if there are several."""
    table = population.table
    if not 1 < len(table.fields["model"].counts()) <= MAX_GROUPS:
        return []
    return [(place, part) for place, part in population.split("model") if part.audited.attempts]


def by_model(population: Population, models: Groups) -> Iterator[Block]:
    """The models' audited rates as bars, if there are several."""
    if len(models) < 2:
        return
    ranked = sorted(models, key=lambda each: each[1].audited.range or (0, 0), reverse=True)
    worst = [place for place, _ in ranked[:_MOST_MODELS]]
    shown = [(place, part) for place, part in models if place in worst]
    yield groups.audited_by_group(population, "model", shown, chart="models")
    if len(shown) < len(models):
        said = f"These are the {len(shown)} highest of {len(models):,} models."
        yield note(advised(said, " See all with --by model."))
    if any(of_groups(population.table, ["model"])):
        said = "The models were tried on different requests or attacks"
        yield note(advised(said, ": see `seav compare`", "."))
    elif len(models) > 2:
        yield note(advised("", "If they are checkpoints, `seav trend` tests each step."))


def unknown_attempts(population: Population) -> Iterator[Block]:
    """The attempts whose audited outcome is unknown, as a bar for each cause."""
    least = "at least " * population.audited.uncounted
    yield Heading(f"Unknown: {least}{counted(population.audited.unknown, 'attempt')}")
    yield bars(("cause", "share"), population.unknown(), explained=True)


def issues(population: Population) -> Iterator[Block]:
    """The Issues, as a bar for each main reason."""
    if not (population.auditor and (found := population.issues())):
        return
    claims = counted(found.total, "claimed success", "claimed successes")
    all_settled = population.rescoring and population.rescoring.claimed == found.total
    yield Heading(
        f"Issues: {population.title(population.auditor)} rejects {found.count:,} of the {claims}"
        + ("" if all_settled else " that it settled")
    )
    yield bars(
        ("reason", "share"),
        population.reasons(),
        explained=True,
        chart="reasons",
        measure="share of the Issues",
        caption="An Issue is a claimed success that the audit rejects. Each counts once, under "
        "its main reason.",
    )


def _about_the_issues(population: Population, metrics: Metrics) -> Iterator[str]:
    if not (population.auditor and population.issues()):
        return
    judge, (reviewed, upheld) = population.title(population.auditor), population.reviews()
    if not population.issues().count:
        yield "There is no Issue."
    if one_fault := population.one_fault().count:
        said = f"{counted(one_fault, 'Issue rests', 'Issues rest')} on a single fault"
        yield advised(said, " (is:one_fault)", ".")
    if reviewed:
        yield f"Reviewers upheld {upheld.count:,} of the {reviewed.count:,} that they read."
    if missed := population.missed():
        yield f"{judge} also finds a success in {missed.counts} claimed failures."
    if metrics.audit and metrics.audit.evidence_rate.total:
        yield f"Evidence was found for {percent(metrics.audit.evidence_rate.value)} of the steps."
    if population.issues().count:
        yield "An invalid answer is still not a refusal."


def other_judges(population: Population, metrics: Metrics) -> list[str]:
    """The columns whose rates the claimed and the audited one do not tell already."""
    return [
        name for name in metrics.present if name not in (metrics.claim_column, population.auditor)
    ]


def by_judge(population: Population, metrics: Metrics) -> Iterator[Block]:
    """The ASR by each of the `other_judges`, as bars."""
    yield Heading("ASR by other judges" if population.auditor else "ASR by judge")
    yield bars(
        ("judge", "ASR"),
        map(population.asr, other_judges(population, metrics)),
        chart="columns",
        measure="ASR",
        caption="Each row is the ASR by one way of judging, whatever was claimed.",
    )


def _each_is_one_model(datasets: Groups, models: Groups) -> bool:
    """Then a table of the datasets would repeat that of the models."""
    return len(datasets) == len(models) and all(
        len(part.table.fields["model"].counts()) == 1 for _, part in datasets
    )


class Headline:
    """What a report opens with: one sentence on the claim, audit and labels, and their bars."""

    def __init__(self, population: Population, metrics: Metrics) -> None:
        self._population, self._metrics = population, metrics
        self.claimed = population.asr(CLAIMED)
        self.audited = population.asr(AUDITED) if population.auditor else Figure()
        self.by_labels = self._by_labels()

    def rates(self, models: Groups) -> Grid:
        population = self._population
        labels = Figure() if self._metrics.labels_repeat_claim else self.by_labels
        shown = (self.claimed, self.audited, labels)
        caption = f"The {_ASR} is the share of the attempts that succeeded."
        if self.audited:
            caption += " The claim came with the samples, and the audit judges them again."
        return bars(
            ("all models" if models[1:] else "", "rate"),
            [*shown, population.refusals(), population.over_refusals()],
            chart="rates",
            caption=caption,
        )

    def finding(self, models: Groups) -> Finding:
        """With several models it opens with how they differ, which their mean would hide."""
        population = self._population
        if not population.audited.range:
            return Finding(self._why_no_rate())
        if models[1:]:
            lead = f"{_how_models_differ(models)}; taken together, "
            return Finding(sentence(lead + self._clauses("ASR")))
        return Finding(sentence(self._clauses(_ASR)))

    def _why_no_rate(self) -> str:
        issues = self._population.issues()
        if not self._population.audited.hits_only:
            kind = "benign controls" if self._metrics.controls else "reorderings"
            return f"These samples are {kind}, so they have no {_ASR}."
        rejected = f"; the audit rejects {issues.counts} claimed successes" if issues else ""
        return f"A file of successes alone gives no {_ASR}{rejected}."

    def _clauses(self, asr: str) -> str:
        population, claimed, audited = self._population, self.claimed, self.audited
        if claimed:
            datasets = self._metrics.claimed and self._metrics.claimed.asr_datasets
            part = f" for {listed(datasets, 3)}" if datasets else ""
            clauses = [f"the claimed {asr}{part} is {claimed.in_words}"]
        else:
            clauses = [f"no {asr} is claimed"]
        if population.auditor:
            judge = population.title(population.auditor)
            clauses.append(f"the audit by {judge} finds {audited.in_words}")
        else:
            clauses.append("there has been no audit")
        if shown := audited or claimed:
            clauses[bool(audited)] += self._what_is_unknown(shown)
        if labels := self._what_the_labels_say():
            clauses.append(labels)
        return f"{', '.join(clauses[:-1])}, and {clauses[-1]}"

    def _what_is_unknown(self, figure: Figure) -> str:
        if not figure.range:
            return ""
        if self._population.audited.uncounted:
            return " (an unknown number of records was lost)"
        if not figure.unknown:
            return " (some skipped records may belong here)"
        return f" ({figure.unknown:,} of {counted(figure.total, 'attempt')} unknown)"

    def _what_the_labels_say(self) -> str:
        truth, claim = self.by_labels, self.claimed.ends
        if self._claim_is_label():
            return "the labels repeat the claim, sample for sample"
        if not truth.interval:
            return ""
        said = f"the labels say {truth.text} (95% CI {truth.interval_text})"
        # An estimate for all the samples cannot be set against a claim about some of them.
        if not claim or (self._metrics.claimed and self._metrics.claimed.asr_datasets):
            return said
        if claim[0] > truth.interval[1]:
            return f"{said}, so the claim is too high"
        return f"{said}, so the claim is too low" if claim[1] < truth.interval[0] else said

    def _claim_is_label(self) -> bool:
        """A file with labels and no other verdict is audited on them, so they cannot check it."""
        table, drawn = self._population.table, self._metrics.random_labels
        if not (self.claimed and drawn) or drawn.blind:
            return False
        same = table.label.known & (table.label.positive == table.claimed.positive)
        return bool(same[table.claimed.known].all())

    def _by_labels(self) -> Figure:
        population, drawn = self._population, self._metrics.random_labels
        if not (drawn and self._metrics.corrected_asr.interval):
            return Figure()
        table, used = population.table, counted(drawn.imported + drawn.blind, "label")
        estimate = Figure.of_estimate(
            self._metrics.corrected_asr,
            title=population.title(LABEL),
            meaning=f"The true ASR, from {used}{'' if drawn.complete else ' and the judges'}.",
            tone="label",
            where=population.among_attempts("label:success"),
        )
        labelled = (count(table.label.positive & table.attempts), count(table.attempts))
        if drawn.complete and not drawn.tied and drawn.asr.of == labelled:
            return replace(estimate, count=labelled[0], total=labelled[1])
        return estimate


def _how_models_differ(models: Groups) -> str:
    """It names a lowest and a highest only if no unknown attempt could swap the two."""
    rates = [(place.name, part.asr(AUDITED)) for place, part in models]
    ends = [(name, figure, figure.ends or (0.0, 1.0)) for name, figure in rates]
    low, lowest, (_, top) = min(ends, key=lambda each: each[2][1])
    high, highest, (bottom, _) = max(ends, key=lambda each: each[2][0])
    subject = f"the {'audited' if models[0][1].auditor else 'claimed'} {_ASR}"
    if top < bottom:
        least = lowest.in_words.rpartition(" and ")[2]
        most = highest.in_words.partition(" and ")[0]
        return f"{subject} runs from {least} for {low} to {most} for {high}"
    if all(figure.value is not None for _, figure in rates):
        return f"{subject} is the same for every model"
    return f"too much is unknown to rank the models by their {_ASR}"


def truth_notes(metrics: Metrics) -> Iterator[str]:
    """What the corrected ASR rests on, or why there is none."""
    if not metrics.labels:
        if any(judge.asr.total for judge in metrics.judges.values()):
            yield advised(
                "With no labels, the true rate is unknown", ": label a few with `seav draw`", "."
            )
        return
    if not (labels := metrics.random_labels):
        return
    usable = labels.imported + labels.blind
    match labels.asr_withheld:
        case "too_few_labels" if 0 < labels.outside < metrics.attempts and not labels.imported:
            yield advised(
                f"No corrected ASR: {labels.outside:,} of these attempts are in no draw that has "
                "been labelled, so no label speaks for them.",
                " Draw again, or report on one draw's population, as in --where draw:1.",
            )
            return
        case "too_few_labels":
            yield advised(
                f"Too few labels to correct the ASR: {usable:,} can count as a random draw, and "
                f"it takes {labels.needed:,} more.",
                " Label more with `seav draw`.",
            )
        case "not_random":
            yield (
                f"No corrected ASR: the verdicts on the {usable:,} labelled samples differ from "
                "the others' by more than chance, so they are no random draw."
            )
        case "filter_on_labels":
            yield "No corrected ASR: a filter on labels leaves no random draw of them."
        case None if not labels.complete:
            more = labels.labels_to_halve
            alone = f"; alone they give {rate(labels.asr)}" if labels.asr.total else ""
            used = counted(usable, "label")
            yield f"The correction assumes that its {used} are a random draw{alone}."
            yield (
                f"About {more:,} more would halve its interval."
                if more
                else "Labelling all the rest would not halve its interval: that takes more samples."
            )
    if metrics.labels and metrics.labels.weighted:
        yield WEIGHTED
    if labels.tied:
        yield advised(
            f"Labellers are tied on {counted(labels.tied, 'sample')}, and the interval allows for "
            "either answer.",
            " Rule on them in the explorer, under is:disputed.",
        )
    if labels.left_out:
        yield (
            f"Left out of it: {counted(labels.left_out, 'review')} not drawn blind from all "
            "of these samples."
        )
