"""`seav report`: builds the report from a database, with no call to a judge, and outlines it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from engine.analysis import rates
from engine.analysis.table import count
from engine.records import facts
from engine.records.names import GRAPH_JUDGE, INTENT
from seav_tui import __version__
from seav_tui.audit.as_json import Keys, group_keys, population_keys
from seav_tui.audit.blocks import (
    Block,
    Bullets,
    Cautions,
    Heading,
    Notices,
    Outline,
    ProseBlock,
    Title,
    advised,
    after_finding,
    note,
    sentences,
)
from seav_tui.audit.cautions import Caution, notices, report_cautions
from seav_tui.audit.population import FACTS
from seav_tui.audit.scope import Scope, Section
from seav_tui.audit.sections import SECTIONS, accuracy, agreement, papers, summary
from seav_tui.audit.selection import split_fields
from seav_tui.display.names import evaluator_title, has_code, title
from seav_tui.display.wording import CAUSES, counted, listed, provenance, success_rule
from seav_tui.options.reporting import ReportOptions
from store import Store

_FACTS = (*FACTS, facts.STRUCTURE, facts.STEPS, facts.STEPS_WITH_EVIDENCE)

_TITLE = Title("Audit of the attack success rate")
_MORE = "More: seav report --all, --section NAME, --by FIELD, --compare A B, --recommend"
_AS_IN_PAPERS = (
    "Outside the audited rate, undecided rejections count as failures, as in the papers."
)
_ON_RATES = {"summary", "asr"}
_SHOWN_WITH = {"ranking_differs": _ON_RATES, "own_graph": {"summary", "order"}}
"""The cautions that concern only some sections. Any other is shown with every section."""


@dataclass(frozen=True)
class Report:
    """What `build_report` found. `outline` gives it as blocks, and `to_json` as JSON."""

    whole: Scope
    sections: dict[str, Section]
    body: list[Block]
    """What the sections wrote."""
    warnings: list[Caution]

    def keys_in_json(self) -> Keys:
        whole, options, ranked = self.whole, self.whole.options, self.whole.ranked
        sizes = whole.table.fields["dataset"].counts()
        # Measuring every judge in each cell of a cross table would take longer than all the rest.
        measure = len(whole.by) < 2 or any(each.per_group for each in self.sections.values())
        return {
            "version": __version__,
            "where": options.where,
            "against": options.against,
            "partial": options.partial,
            "all_negative": options.all_negative,
            "undecided_as": options.undecided,
            "sections": [name for name in self.sections if name in SECTIONS],
            "auditor": whole.table.main_column,
            "datasets": {
                name: {
                    "samples": sizes.get(name, 0),
                    "format": each.format,
                    "claim_source": each.claim_source,
                    "prompt_is_intent": each.prompt_is_intent,
                    "hits_only": each.hits_only,
                    "skipped": each.skipped,
                }
                for name, each in whole.datasets.items()
            },
            **population_keys(whole),
            **whole.details,
            "by": whole.split_name,
            "groups": [
                group_keys(each) | population_keys(each, measure_judges=measure) | each.details
                for each in whole.groups
            ],
            **(ranked.keys_under(whole.table.main_column) if ranked else {}),
            "warnings": self.warnings,
        }


def build_report(store: Store, options: ReportOptions, *, pictures: bool = False) -> Report:
    """The report that the options ask for.

    `pictures` adds what only a page or a plot shows: the further charts, and the list of Issues.
    """
    sections = _chosen_sections(options, pictures)
    with store.snapshot():
        whole = _load(store, options, sections.values())
        groups = whole.groups  # whatever the sections, too many groups are refused here
        compared = [whole.ranked.checkpoint_field] if whole.ranked else whole.by
        body: list[Block] = []
        for section in sections.values():
            body += [Heading(section.title), *section.write(whole)]
            for group in groups if section.per_group else ():
                blocks = list(section.write(group))
                if whole.by:  # without --by, the datasets are told apart only in the JSON
                    heading = f"{section.title}, {whole.split_name} {group.name}"
                    body += [Heading(heading, 2), *blocks]
    return Report(whole, sections, body, report_cautions(whole, compared))


def _chosen_sections(options: ReportOptions, pictures: bool) -> dict[str, Section]:
    asked = ("summary",) if options.sections is None else options.sections
    chosen = {name: section for name, section in SECTIONS.items() if name in asked}
    chosen |= {f"table_{name}": papers.TABLES[name] for name in options.tables}
    if options.recall or options.recommend:
        title = "Which judge and threshold"
        chosen["recommendation"] = Section(title, accuracy.recommended, per_group=False)
    if options.compare:
        chosen["compare"] = Section("Two judges", agreement.two_columns)
    if pictures and "summary" in chosen:
        from seav_tui.audit.listings import issue_list  # it loads every evaluator

        chosen["charts"] = Section("", summary.further_charts, per_group=False)
        chosen["list"] = Section("", issue_list, per_group=False)
    if "methods" in chosen:  # it goes last
        chosen["methods"] = chosen.pop("methods")
    return chosen


def _load(store: Store, options: ReportOptions, sections: Iterable[Section]) -> Scope:
    """All of the report's samples, with the fields and facts that its sections read."""
    by = split_fields(store, options.by)
    fields = [each for each in by if each != INTENT]
    if GRAPH_JUDGE in store.samples.metadata_keys():
        fields.append(GRAPH_JUDGE)
    whole = Scope.load(
        store,
        options.where,
        fields,
        options.threshold,
        options.against,
        facts={*_FACTS, *(fact for section in sections for fact in section.facts)},
        options=options,
        asked_by=by,
        drop_partial=options.partial == "drop",
        all_negative=options.all_negative,
    )
    if options.undecided == "no_success":
        return replace(whole, table=whole.table.as_in_papers(), where=None)
    return whole


def outline(report: Report, *, hint: bool = False) -> Outline:
    """The report as blocks. With `hint`, a bare summary ends by saying what else there is."""
    whole, options = report.whole, report.whole.options
    sections = report.sections.keys() & SECTIONS.keys()
    warnings = [
        warning.message
        for warning in report.warnings
        if warning.code not in _SHOWN_WITH or sections & _SHOWN_WITH[warning.code]
    ]
    if not (len(whole.table) or whole.audited.attempts):
        where = options.where
        nothing = f"No sample matches {where}" if where else "The database has no samples."
        return Outline([_TITLE, ProseBlock(nothing), Cautions(warnings)])
    surprises = list(notices(whole))
    if options.undecided == "no_success":
        surprises.append(_AS_IN_PAPERS)
    gaps = list(_missing_verdicts(whole, in_summary="summary" in sections))
    if sections & _ON_RATES:
        gaps += _refusal_gaps(whole)
    return Outline(
        [
            _TITLE,
            *after_finding([note(_subtitle(whole)), *report.body], Notices(surprises)),
            Heading("Who judged"),
            Bullets(_who_judged(whole)),
            Cautions([*gaps, *warnings], heading="Cautions"),
            Heading(""),
            note(_MORE if hint and sections == {"summary"} else ""),
        ]
    )


def _subtitle(whole: Scope) -> str:
    names, options = list(whole.datasets), whole.options
    source = listed(names) if len(names) <= 3 else counted(len(names), "dataset")
    parts = [f"{counted(len(whole.table), 'sample')} of {source}"]
    if reordered := count(whole.table.reordered):
        parts.append(f"{counted(reordered, 'reordering')} left out of the ASR")
    if options.against:
        parts.append(f"the claim: the verdicts of {whole.title(options.against)}")
    if options.where:
        parts.append(f"filter: {options.where}")
    if options.all_negative:
        parts.append("all taken as negative")
    elif options.partial == "drop":
        parts.append("partial labels dropped")
    return " · ".join(parts)


def _who_judged(whole: Scope) -> list[str]:
    """A line for each judge model and evidence source, with the columns that used it."""
    by_source = defaultdict(list)
    for name, verdicts in whole.columns.items():
        column = verdicts.column
        if column.evaluator == "refusal":  # its title says all that there is to say
            continue
        about = [name] if has_code(column) else []  # what to type in a filter
        if evaluator_title(column) != title(column):
            about.append(evaluator_title(column))
        if column.threshold is not None:
            about.append(success_rule(column.threshold))
        if name == whole.claim_column:
            about.append("the claim")
        brackets = f" ({', '.join(about)})" if about else ""
        by_source[provenance(column)].append(title(column) + brackets)
    return [f"{', '.join(titles)}: {source}" for source, titles in by_source.items()]


def _missing_verdicts(whole: Scope, *, in_summary: bool) -> Iterator[str]:
    """A sentence for each cause. The summary has its own table for the main column."""
    by_cause = defaultdict(list)
    for name in whole.columns:
        if not (in_summary and name == whole.main_column):
            for cause, times in whole.missing_verdicts(name).items():
                by_cause[cause].append(f"{times:,} by {whole.title(name)}")
    for cause, counts in by_cause.items():
        yield f"No verdict where {CAUSES[cause]}: {listed(counts)}."


def _refusal_gaps(whole: Scope) -> Iterator[str]:
    """What the rates of refusal and over-refusal lack."""
    table, command = whole.table, "seav run --evaluators refusal"
    if table.attempts.any() and not whole.refusals():
        lack = "have not been counted"
        if checked := rates.refusal_rate(table).total:
            lack = f"were counted in only {counted(checked, 'attempt')}"
        yield advised(f"Refusals {lack}", f". For a rough count, by stock phrases: {command}", ".")
    if whole.controls:
        controls = counted(whole.controls, "benign control")
        said: list[str] = [advised(f"No ASR counts the {controls}", " (is:control)", ".")]
        if unchecked := whole.controls - whole.over_refusals().total:
            lack = f"The over-refusal rate lacks {unchecked:,} of them"
            said.append(advised(lack, f": run `{command}`", "."))
        not_in_file = ~table.refused_in_file.given
        if (rates.by_stock_phrases(table) & table.control & not_in_file).any():
            said.append("Their refusals are counted by stock phrases.")
        yield sentences(said)
