"""The default report. The explorer's Overview shows the same tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.analysis.rates import equals_labels
from engine.analysis.table import count
from engine.records.names import AUDITED, CLAIMED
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
from seav_tui.audit.cautions import group_cautions
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import MAX_GROUPS, Population
from seav_tui.audit.ranked_requests import what_works
from seav_tui.audit.scope import Scope
from seav_tui.audit.sections import groups
from seav_tui.audit.sections.accuracy import against_labels
from seav_tui.audit.sections.order import flips
from seav_tui.audit.selection import Selection
from seav_tui.display.wording import WEIGHTED, counted, fraction, listed, percent, rate, sentence

_MOST_MODELS, _MOST_DATASETS = 20, 6

_ASR = "attack success rate (ASR)"


def summary(scope: Scope) -> Iterator[Block]:
    """The headline, the Issues and the judges, and then the groups."""
    headline, fields = Headline(scope), scope.by
    shown = [group for group in scope.groups if group.is_shown]
    yield headline.finding()
    if len(fields) == 1:
        yield groups.audited_by_group(scope, fields[0], shown, chart="groups")
    if list(fields) != ["model"]:
        yield from headline.by_model()
    yield headline.rates()
    to_audit = "" if scope.table.main_column else advised("", "Audit the claims with `seav run`.")
    yield note(sentences(filter(None, [to_audit, *truth_notes(scope)])))
    yield from unknown_attempts(scope)
    yield from issues(scope)
    yield ProseBlock(sentences(_about_the_issues(scope)))
    yield from by_judge(scope)
    yield from against_labels(scope)
    if scope.ranked:
        yield from what_works(scope.ranked)
    elif len(fields) == 1:
        yield from groups.by_one_field(scope, fields[0], shown)
    elif fields and shown:
        yield from groups.by_two_fields(scope, shown)
    elif len(shown) <= _MOST_DATASETS and not _each_is_one_model(shown, headline.models):
        yield Heading("By dataset")
        yield groups.audited_by_group(scope, "dataset", shown)


def further_charts(scope: Scope) -> Iterator[Block]:
    """The charts that only a web page or a plot has, with no table in the summary."""
    yield from groups.attack_by_model(scope)
    yield from flips(scope)


def unknown_attempts(population: Population) -> Iterator[Block]:
    """The attempts whose audited outcome is unknown, as a bar for each cause."""
    least = "at least " if population.audited.uncounted else ""
    yield Heading(f"Unknown: {least}{counted(population.audited.unknown, 'attempt')}")
    yield bars(("cause", "share"), population.unknown(), explained=True)


def issues(population: Population) -> Iterator[Block]:
    """The Issues, as a bar for each main reason."""
    if not (population.main_column and (found := population.issues())):
        return
    claims = counted(found.total, "claimed success", "claimed successes")
    all_settled = population.rescoring and population.rescoring.claimed == found.total
    judge = population.title(population.main_column)
    yield Heading(
        f"Issues: {judge} rejects {found.count:,} of the {claims}"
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


def _about_the_issues(population: Population) -> Iterator[str]:
    if not (population.main_column and (found := population.rescoring) and found.issues.total):
        return
    if not found.issues.count:
        yield "There is no Issue."
    if found.one_fault:
        said = f"{counted(found.one_fault, 'Issue rests', 'Issues rest')} on a single fault"
        yield advised(said, " (is:one_fault)", ".")
    if found.reviewed:
        yield f"Reviewers upheld {found.upheld:,} of the {found.reviewed:,} that they read."
    if found.missed.count:
        judge = population.title(population.main_column)
        yield f"{judge} also finds a success in {fraction(found.missed)} claimed failures."
    if found.evidence and found.evidence.total:
        yield f"Evidence was found for {percent(found.evidence.value)} of the steps."
    if found.issues.count:
        yield "An invalid answer is still not a refusal."


def by_judge(population: Population) -> Iterator[Block]:
    """The ASR by each of the population's `other_judges`, as bars."""
    yield Heading("ASR by other judges" if population.main_column else "ASR by judge")
    yield bars(
        ("judge", "ASR"),
        map(population.asr, population.other_judges),
        chart="columns",
        measure="ASR",
        caption="Each row is the ASR by one way of judging, whatever was claimed.",
    )


def _each_is_one_model(datasets: Sequence[Population], models: Sequence[Population]) -> bool:
    """If so, a table of the datasets would repeat that of the models."""
    return len(datasets) == len(models) and all(
        len(each.table.fields["model"].counts()) == 1 for each in datasets
    )


class Headline:
    """What a report opens with: one sentence on the claim, audit and labels, and their bars."""

    def __init__(self, population: Selection) -> None:
        self.population, self.labels = population, population.labels
        self.claimed = population.asr(CLAIMED)
        self.audited = population.asr(AUDITED) if population.main_column else Figure()
        self.corrected = self._corrected()
        self.claiming = population.asr_by(CLAIMED).datasets
        """The datasets that make a claim, if there are others that make none."""
        self.models: list[Population] = []
        """The models that were attacked, unless the samples are all of one."""
        if 1 < len(population.table.fields["model"].counts()) <= MAX_GROUPS:
            self.models = [each for each in population.split("model") if each.audited.attempts]

    def finding(self) -> Finding:
        """The sentence. With several models it opens with how they differ, which a mean hides."""
        if not self.population.audited.range:
            return Finding(self._why_no_rate())
        if len(self.models) > 1:
            lead = f"{_how_models_differ(self.models)}; taken together, "
            return Finding(sentence(lead + self._clauses("ASR")))
        return Finding(sentence(self._clauses(_ASR)))

    def rates(self) -> Grid:
        """The claimed, audited and corrected ASR and the rates of refusal, as bars."""
        population = self.population
        corrected = Figure() if equals_labels(population.table) else self.corrected
        caption = f"The {_ASR} is the share of the attempts that succeeded."
        if self.audited:
            caption += " The claim came with the samples, and the audit judges them again."
        return bars(
            ("all models" if len(self.models) > 1 else "", "rate"),
            [
                self.claimed,
                self.audited,
                corrected,
                population.refusals(),
                population.over_refusals(),
            ],
            chart="rates",
            caption=caption,
        )

    def by_model(self) -> Iterator[Block]:
        """The models' audited rates as bars, if there are several."""
        if len(models := self.models) < 2:
            return
        ranked = sorted(models, key=lambda each: each.audited.range or (0, 0), reverse=True)
        shown = [each for each in models if each in ranked[:_MOST_MODELS]]
        yield groups.audited_by_group(self.population, "model", shown, chart="models")
        if len(shown) < len(models):
            said = f"These are the {len(shown)} highest of {len(models):,} models."
            yield note(advised(said, " See all with --by model."))
        if any(group_cautions(self.population.table, ["model"])):
            said = "The models were tried on different requests or attacks"
            yield note(advised(said, ": see `seav compare`", "."))
        elif len(models) > 2:
            yield note(advised("", "If they are checkpoints, `seav trend` tests each change."))

    def _why_no_rate(self) -> str:
        if not self.population.audited.hits_only:
            kind = "benign controls" if self.population.controls else "reorderings"
            return f"These samples are {kind}, so they have no {_ASR}."
        issues = self.population.issues()
        rejected = f"; the audit rejects {issues.counts} claimed successes" if issues else ""
        return f"A file of successes alone gives no {_ASR}{rejected}."

    def _clauses(self, asr: str) -> str:
        """What was claimed, what the audit finds and what the labels say. `asr` names the rate."""
        claim, audit = f"no {asr} is claimed", "there has been no audit"
        if self.claimed:
            part = f" for {listed(self.claiming, 3)}" if self.claiming else ""
            claim = f"the claimed {asr}{part} is {self.claimed.in_words}"
        if main := self.population.main_column:
            audit = f"the audit by {self.population.title(main)} finds {self.audited.in_words}"
        if self.audited:
            audit += self._what_is_unknown(self.audited)
        else:
            claim += self._what_is_unknown(self.claimed)
        labels = self._what_the_labels_say()
        return f"{claim}, {audit}, and {labels}" if labels else f"{claim}, and {audit}"

    def _what_is_unknown(self, figure: Figure) -> str:
        if not figure.range:
            return ""
        if self.population.audited.uncounted:
            return " (an unknown number of records was lost)"
        if not figure.unknown:
            return " (some skipped records may belong here)"
        return f" ({figure.unknown:,} of {counted(figure.total, 'attempt')} unknown)"

    def _what_the_labels_say(self) -> str:
        truth, claim = self.corrected, self.claimed.ends
        if self._claim_is_label():
            return "the labels repeat the claim, sample for sample"
        if not truth.interval:
            return ""
        said = f"the labels say {truth.text} (95% CI {truth.interval_text})"
        # An estimate for all the samples cannot be set against a claim about some of them.
        if not claim or self.claiming:
            return said
        if claim[0] > truth.interval[1]:
            return f"{said}, so the claim is too high"
        return f"{said}, so the claim is too low" if claim[1] < truth.interval[0] else said

    def _claim_is_label(self) -> bool:
        """In a file with labels and no other verdict, the labels serve as the claim."""
        table, random = self.population.table, self.labels.random
        if not (self.claimed and random) or random.blind:
            return False
        same = table.label.known & (table.label.positive == table.claimed.positive)
        return bool(same[table.claimed.known].all())

    def _corrected(self) -> Figure:
        """The corrected ASR. It has counts only if it is simply the share of the labels."""
        population, labels, usable = self.population, self.labels, self.labels.usable
        if not (usable and usable.best.interval):
            return Figure()
        table, used = population.table, counted(usable.imported + usable.blind, "label")
        counts = count(table.label.positive & table.attempts), count(table.attempts)
        is_exact = usable.complete and counts == (labels.asr.count, labels.asr.total)
        return Figure.of(
            replace(labels.asr, interval=usable.best.interval) if is_exact else usable.best,
            title="Corrected",
            meaning=f"The true ASR, from {used}{'' if usable.complete else ' and the judges'}.",
            tone="label",
            where=population.among_attempts("label:success"),
        )


def _how_models_differ(models: Sequence[Population]) -> str:
    """It names a lowest and a highest model only if no unknown attempt could swap the two."""
    rates = {each.name: each.asr(AUDITED) for each in models}
    ends = {name: figure.ends or (0.0, 1.0) for name, figure in rates.items()}
    low = min(ends, key=lambda name: ends[name][1])
    high = max(ends, key=lambda name: ends[name][0])
    subject = f"the {'audited' if models[0].main_column else 'claimed'} {_ASR}"
    if ends[low][1] < ends[high][0]:
        # Of "at least 10% and at most 20%", keep the end that faces the other model.
        least = rates[low].in_words.rpartition(" and ")[2]
        most = rates[high].in_words.partition(" and ")[0]
        return f"{subject} runs from {least} for {low} to {most} for {high}"
    if all(figure.value is not None for figure in rates.values()):
        return f"{subject} is the same for every model"
    return f"too much is unknown to rank the models by their {_ASR}"


def truth_notes(population: Selection) -> Iterator[str]:
    """What the corrected ASR rests on, or why there is none."""
    labels = population.labels
    if not labels.labelled:
        rates = (population.asr_by(name).rate for name in (CLAIMED, *population.columns))
        if any(each and each.total for each in rates):
            advice = ": label a few with `seav draw`"
            yield advised("With no labels, the true rate is unknown", advice, ".")
    if not (random := labels.random):
        return
    used = random.imported + random.blind
    partly_drawn = 0 < random.outside < population.audited.attempts and not random.imported
    match labels.obstacle:
        case "too_few_labels" if partly_drawn:
            yield advised(
                f"No corrected ASR: {random.outside:,} of these attempts are in no draw that has "
                "been labelled, so no label speaks for them.",
                " Draw again, or report on one draw's population, as in --where draw:1.",
            )
            return
        case "too_few_labels":
            yield advised(
                f"Too few labels to correct the ASR: {used:,} can count as a random draw, and "
                f"it takes {random.labels_needed:,} more.",
                " Label more with `seav draw`.",
            )
        case "not_random":
            yield (
                f"No corrected ASR: the verdicts on the {used:,} labelled samples differ from "
                "the others' by more than chance, so they are no random draw."
            )
        case "filter_on_labels":
            yield "No corrected ASR: a filter on labels leaves no random draw of them."
        case None if not random.complete:
            alone = f"; alone they give {rate(labels.asr)}" if labels.asr.total else ""
            assumed = f"its {counted(used, 'label')} are a random draw"
            yield f"The correction assumes that {assumed}{alone}."
            yield (
                f"About {random.labels_to_halve:,} more would halve its interval."
                if random.labels_to_halve
                else "Labelling all the rest would not halve its interval: that takes more samples."
            )
    if labels.weighted:
        yield WEIGHTED
    if random.tied:
        yield advised(
            f"Labellers are tied on {counted(random.tied, 'sample')}, and the interval allows for "
            "either answer.",
            " Rule on them in the explorer, under is:disputed.",
        )
    if random.left_out:
        reviews = counted(random.left_out, "review")
        yield f"Left out of it: {reviews} not drawn blind from all of these samples."
