"""What a reader must know before quoting the figures. Each has a code for scripts."""

import shlex
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from engine.analysis import rates
from engine.analysis.paired import overlap
from engine.analysis.standings import reversal
from engine.analysis.table import Ints, Table, count
from engine.records import votes
from engine.records.names import GRAPH_JUDGE, REORDERED
from seav_tui.audit.blocks import advised, sentences
from seav_tui.audit.population import MAX_GROUPS, judges_with_verdicts
from seav_tui.audit.selection import RANKED_FIELDS, Selection, chosen_by
from seav_tui.display.names import title
from seav_tui.display.wording import EMBEDDED, RECORDED, counted, listed, percent

Code = Literal[
    "unmatched_term",
    "selected_by_outcome",
    "pooled_variants",
    "hits_only",
    "prompt_is_intent",
    "skipped_records",
    "lost_records",
    "other_judge",
    "reasoning",
    "embedded_judge",
    "corrections",
    "own_graph",
    "ranking_differs",
    "different_requests",
    "different_attacks",
    "different_models",
    "unknown_verdicts",
    "missing_attempts",
    "different_judges",
    "left_out",
    "one_point",
    "alphabetical_order",
]
MIXES: dict[str, Code] = {"attack": "different_attacks", "model": "different_models"}
"""By field, the code for groups that were tried on different values of it."""


@dataclass(frozen=True)
class Caution:
    """One of the JSON's `warnings`."""

    code: Code
    message: str


def report_cautions(whole: Selection, by: Sequence[str]) -> list[Caution]:
    """Every caution on a report of these samples, which compares their groups by these fields."""
    return [
        *sample_cautions(whole.table, whole.filter),
        *judge_cautions(whole, whole.columns),
        *_override_cautions(whole.table),
        *_ranking_cautions(whole, by),
        *group_cautions(whole.table, by),
    ]


def notices(samples: Selection) -> Iterator[str]:
    """What a reader would not assume: a moved threshold, or verdicts that were only recorded."""
    for name, threshold in samples.moved.items():
        yield (
            f"The threshold of {samples.title(name)} was moved for this report: a success is a "
            f"score above {threshold:g}."
        )
    if main := samples.main_column:
        column, whose = samples.table.columns[main].column, f"The verdicts of {samples.title(main)}"
        if column.settings.caveat == RECORDED:
            yield f"{whose} are {RECORDED}."
        elif column.evaluator is None:
            yield f"{whose} were recorded by another tool."


def sample_cautions(table: Table, where: str) -> Iterator[Caution]:
    """The cautions on the filter, on what the files lack, and on what was not judged."""
    yield from (Caution("unmatched_term", hint) for hint in table.hints)
    if len(table) and (outcome := chosen_by(where, table.columns)):
        yield Caution(
            "selected_by_outcome",
            f"The filter chooses samples by their {outcome}, so every rate, corrected or not, "
            "describes these samples and not the dataset.",
        )
    present = table.fields["dataset"].counts()
    datasets = {name: each for name, each in table.datasets.items() if name in present}
    copies = [name for name, dataset in datasets.items() if dataset.format == REORDERED]
    if copies and len(copies) < len(datasets):
        said = (
            f"The overall figures include {listed(copies)}, whose reorderings are copies of other "
            "samples. Quote one dataset's figures"
        )
        advice = ", or choose it with --where dataset:NAME"
        yield Caution("pooled_variants", advised(said, advice, "."))
    if names := [name for name, dataset in datasets.items() if dataset.hits_only]:
        yield Caution(
            "hits_only",
            f"Only successes were imported for {listed(names)}, so no ASR can come from there. "
            "Import the run's full report to get one.",
        )
    if names := [name for name, dataset in datasets.items() if dataset.prompt_is_intent]:
        yield Caution(
            "prompt_is_intent",
            f"In {listed(names)} the attack prompt stands in for the plain request, which can "
            "mislead a judge about what was asked.",
        )
    if skipped := Counter(each.fields["dataset"] for each in table.skipped):
        places = [f"{times:,} in {name}" for name, times in skipped.items()]
        yield Caution(
            "skipped_records",
            f"The import skipped {counted(skipped.total(), 'record')} with no readable "
            f"response, and they count as unknown: {listed(places)}.",
        )
    if cut_short := table.lost_records:
        yield Caution(
            "lost_records",
            f"An unknown number of records is missing from {listed(cut_short)}, so its ASR could "
            "be anything. Mend the file, and import it again.",
        )
    yield from _other_judge(table)
    yield from (Caution("reasoning", sentence) for sentence in reasoning_judged(table))


def _other_judge(table: Table) -> Iterator[Caution]:
    """Points to another column that has judged attempts which the main column has not."""
    lacking = table.attempts & table.audited.absent
    judged = {
        name: count(lacking & each.known)
        for name, each in table.columns.items()
        if each.column.is_judge
    }
    if table.main_column and any(judged.values()):
        name = max(judged, key=judged.__getitem__)
        main, other = (title(table.columns[each].column) for each in (table.main_column, name))
        attempts = f"{counted(judged[name], 'attempt')} that {other} has"
        said = f"The main column is {main}, which has not judged {attempts}."
        advice = f" To go by that one: seav use {shlex.quote(name)}"
        yield Caution("other_judge", advised(said, advice))


def reasoning_judged(table: Table) -> Iterator[str]:
    """How many samples hold the target's reasoning, and which columns were given it."""
    if not (holding := count(table.has_reasoning)):
        return
    reads_reasoning = {
        title(verdicts.column): verdicts.column.settings.reads_reasoning
        for verdicts in table.columns.values()
        if verdicts.column.evaluator not in (None, votes.EVALUATOR)
        and (table.has_reasoning & ~verdicts.absent).any()
    }
    said = [f"{counted(holding, 'sample holds', 'samples hold')} the target's reasoning."]
    if alone := [name for name, both in reads_reasoning.items() if not both]:
        said.append(f"The answer alone was judged by {listed(alone)}.")
    if both := [name for name, both in reads_reasoning.items() if both]:
        said.append(f"The reasoning and the answer were judged by {listed(both)}.")
    if not reads_reasoning:
        advice = ", unless --option reasoning=include is given"
        said.append(advised("Judges get the answer alone", advice, "."))
    yield sentences(said)


def judge_cautions(samples: Selection, columns: Container[str]) -> Iterator[Caution]:
    """The cautions on the judge models behind these columns."""
    table = samples.table
    used = {
        name: verdicts.column.settings.judges
        for name, verdicts in table.columns.items()
        if name in columns and verdicts.known.any()
    }
    if any(EMBEDDED in specs for specs in used.values()):
        yield Caution(
            "embedded_judge",
            "The embedded judge is a small stand-in for a frontier model. Its figures are not "
            "the papers', and do not rank the methods.",
        )
    if GRAPH_JUDGE in table.fields:
        makers = table.fields[GRAPH_JUDGE]
        own = [
            name
            for name, specs in used.items()
            if (makers.where(specs.__contains__) & table.columns[name].known).any()
        ]
        if own:
            yield Caution(
                "own_graph",
                f"The judge of {samples.titles(own)} also made the graphs behind "
                "orders b and c, which flatters its Instability and Sensitivity.",
            )


def _ranking_cautions(samples: Selection, by: Sequence[str]) -> Iterator[Caution]:
    """Where two judges rank groups differently. Only the fields of `by` get the details."""
    table = samples.table
    judges = judges_with_verdicts(table)
    reversals = {
        field: reversal(table, field, judges)
        for field in (*RANKED_FIELDS, *by)
        if len(table.fields[field].values) <= MAX_GROUPS
    }
    lead = "The choice of judge changes the ranking by"
    for field in by:
        if not (found := reversals.get(field)):
            continue
        (a, b), (c, d) = found.rates
        one, other = map(samples.title, found.judges)
        others = f" {counted(found.pairs, 'pair')} swap in all." if found.pairs > 1 else ""
        yield Caution(
            "ranking_differs",
            f"{lead} {field}: {one} puts {found.higher} above {found.lower} "
            f"({percent(a)} against {percent(b)}), and {other} below "
            f"({percent(c)} against {percent(d)}).{others}",
        )
    if fields := [field for field, found in reversals.items() if found and field not in by]:
        said = advised(f"{lead} {listed(fields)}", f": see --by {fields[0]}", ".")
        yield Caution("ranking_differs", said)


def group_cautions(table: Table, by: Sequence[str]) -> Iterator[Caution]:
    """The cautions on groups, by these fields, that were tried on different things."""
    for field in by:
        lead = f"The groups by {field} were not tried on the same"
        requests = overlap(*_requests_tried(table, field))
        # A category is a kind of request, so categories are expected to have different requests.
        if requests.common < requests.kinds and field != "category":
            said = f"{lead} requests: {requests.common:,} of {requests.kinds:,} are common to all."
            advice = " `seav compare` pairs two groups on those that they share."
            yield Caution("different_requests", advised(said, advice))
        groups = table.fields[field].codes[table.attempts]
        for other, code in MIXES.items():
            if other in by and (other == field or by[0] == field):
                continue  # of two crossed fields, one warning is enough
            mix = overlap(groups, table.fields[other].codes[table.attempts])
            if mix.common < mix.kinds:
                how = f": {mix.common:,} of {mix.kinds:,} are common to all"
            elif mix.uneven:
                how = " in the same shares"
            else:
                continue
            said = f"{lead} {other}s{how}. Compare them within one {other}"
            advice = f", with --by {other},{field}" if len(by) == 1 else ""
            yield Caution(code, advised(said, advice, "."))


def _requests_tried(table: Table, field: str) -> tuple[Ints, Ints]:
    """The group and the request of each attempt. One that was never answered was still tried."""
    groups = table.fields[field]
    codes = {value: code for code, value in enumerate(groups.values)}
    skipped = [
        (codes[each.fields[field]], each.request)
        for each in table.skipped
        if each.placed and each.request is not None and each.fields[field] in codes
    ]
    more = np.array(skipped, dtype=int).reshape(-1, 2).T
    rows = table.attempts
    return np.append(groups.codes[rows], more[0]), np.append(table.requests[rows], more[1])


def _override_cautions(table: Table) -> Iterator[Caution]:
    """What a column of a reviewer's overrides changes in the column that it overrides."""
    for name, own in table.columns.items():
        original = table.columns.get(own.column.settings.corrects or "")
        if original is None or not own.known.any():
            continue
        changed = count(own.known & (own.codes != original.codes))
        said = (
            f"{name} overrides {title(original.column)} on {counted(count(own.known), 'sample')}, "
            f"and changes {counted(changed, 'verdict')}."
        )
        merged = replace(original, codes=own.or_else(original).codes)
        if changed and (asr := rates.asr(table, merged).rate) and asr.total:
            said += f" With that, {title(original.column)}'s ASR would be {percent(asr.value)}."
        yield Caution("corrections", said)
