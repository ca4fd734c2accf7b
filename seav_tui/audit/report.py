"""`seav report`: builds the report from a database, with no call to a judge, and outlines it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from engine.analysis.rates import by_stock_phrases
from engine.analysis.table import Table, count
from engine.errors import UsageError
from engine.records import facts
from engine.records.names import GRAPH_JUDGE, INTENT
from engine.text.numbers import natural_key
from seav_tui import __version__
from seav_tui.audit.blocks import (
    Block,
    Bullets,
    Cautions,
    Finding,
    Heading,
    Notices,
    Outline,
    ProseBlock,
    Title,
    advised,
    note,
    sentences,
)
from seav_tui.audit.cautions import RANKED_FIELDS, cautions, chosen_by
from seav_tui.audit.document import Data, DatasetMetrics, GroupMetrics, Report, Scope, Section
from seav_tui.audit.metrics import LabelRules, Metrics
from seav_tui.audit.population import FACTS, MAX_GROUPS, Population, split, split_fields
from seav_tui.audit.ranked_requests import rank_requests
from seav_tui.audit.sections import SECTIONS
from seav_tui.audit.sections.accuracy import recommended
from seav_tui.audit.sections.agreement import two_columns
from seav_tui.audit.sections.papers import TABLES
from seav_tui.audit.sections.summary import further_charts
from seav_tui.display.names import has_code, title
from seav_tui.display.wording import CAUSES, RECORDED, counted, listed, success_rule
from seav_tui.options.reporting import ReportOptions
from store import Store
from store.queries.analysis_table import load_answers, load_table

_FACTS = (*FACTS, facts.STRUCTURE, facts.STEPS, facts.STEPS_WITH_EVIDENCE)

_TITLE = Title("Audit of the attack success rate")
_MORE = "More: seav report --all, --section NAME, --by FIELD, --compare A B, --recommend"
_AS_IN_PAPERS = (
    "Outside the audited rate, undecided rejections count as failures, as in the papers."
)
_ON_RATES = {"summary", "asr"}
_CONCERNS = {"ranking_differs": _ON_RATES, "own_graph": {"summary", "order"}}
"""The sections to which a caution belongs. One that is not here bears on every figure."""


def build_report(store: Store, options: ReportOptions, *, pictures: bool = False) -> Report:
    """The metrics and sections that the options ask for.

    `pictures` adds what only a page or a plot shows: the further charts, and the list of Issues.
    """
    where, against = options.where, options.against
    partial, all_negative = options.partial, options.all_negative
    chosen = _chosen(options)
    if pictures and "summary" in chosen:
        from seav_tui.audit.listings import issue_list  # it loads every evaluator

        chosen["charts"] = Section("", further_charts, per_group=False)
        chosen["list"] = Section("", issue_list, per_group=False)
    with store.snapshot():
        fields = split_fields(store, options.by)
        # Requests are too many for a table each. They are ranked, and a second field orders runs.
        by_intent, fields = INTENT in fields, [each for each in fields if each != INTENT]
        stored = _load(store, where, against, fields, chosen.values())
        table = at_thresholds(stored, options.threshold)
        if options.undecided == "no_success":
            table = table.as_in_papers()
        rules = label_rules(store, table, where, partial=partial, all_negative=all_negative)
        sizes = table.fields["dataset"].counts()
        requests = rank_requests(store, table, *fields) if by_intent else None
        split_by = fields or (["dataset"] if 1 < len(table.dataset_names) <= MAX_GROUPS else [])
        if requests:
            fields = split_by = []
        # Measuring every judge in each cell of a cross table would take longer than all the rest.
        plain_cross = len(fields) > 1 and not any(
            section.per_group for name, section in chosen.items() if name != "summary"
        )
        of_groups = replace(rules, for_each_judge=not plain_cross)
        report = Report(
            version=__version__,
            where=where,
            against=against,
            partial=partial,
            all_negative=all_negative,
            undecided_as=options.undecided,
            sections=[name for name in chosen if name in SECTIONS],
            auditor=table.auditor,
            datasets={
                name: DatasetMetrics(
                    sizes.get(name, 0),
                    d.format,
                    d.claim_source,
                    d.prompt_is_intent,
                    d.hits_only,
                    d.skipped,
                )
                for name, d in sorted(table.datasets.items(), key=lambda of: natural_key(of[0]))
                if name in table.dataset_names
            },
            overall=Metrics(table, rules),
            by=INTENT if requests else ",".join(split_by) or None,
            groups=[GroupMetrics(place, part, of_groups) for place, part in split(table, split_by)],
            requests=requests,
            warnings=cautions(table, where, [requests.checkpoint_field] if requests else fields),
            table=table,
            moved=list(moved_thresholds(store, table)),
        )
        whole = Scope(
            report,
            report.overall,
            Population(table, where if table is stored else None),
            rules,
            store,
            fields,
        )
        for name, section in sorted(chosen.items(), key=lambda each: each[0] == "methods"):
            report.body.extend([Heading(section.title), *_write(name, section, whole)])
            for group in report.groups if section.per_group else ():
                population = whole.population.group(group.place, group.table)
                scope = replace(whole, metrics=group.metrics(), population=population)
                blocks = _write(name, section, scope)
                if fields:  # unasked, the datasets are told apart only in the JSON
                    title = f"{section.title}, {report.by} {group.place.name}"
                    report.body.extend([Heading(title, 2), *blocks])
    return report


def label_rules(
    store: Store, table: Table, where: str, *, partial: str = "positive", all_negative: bool = False
) -> LabelRules:
    """How to read the labels of `table`, which holds the samples that `where` finds."""
    return LabelRules(
        drop_partial=partial == "drop",
        all_negative=all_negative,
        answers=load_answers(store),
        selected_by_label=chosen_by(where, table.columns) == "labels",
    )


def _write(name: str, section: Section, scope: Scope) -> list[Block]:
    """The section's blocks. Its data goes to the scope's figures, for the JSON."""
    blocks = []
    for part in section.write(scope):
        if isinstance(part, Data):
            scope.metrics.details[name] = part.value
        else:
            blocks.append(part)
    return blocks


def _chosen(options: ReportOptions) -> dict[str, Section]:
    asked = ("summary",) if options.sections is None else options.sections
    chosen = {name: section for name, section in SECTIONS.items() if name in asked}
    chosen |= {f"table_{name}": TABLES[name] for name in options.tables}
    if (recall := options.recall) or options.recommend:
        title = "Which judge and threshold"
        chosen["recommendation"] = Section(
            title, lambda of: recommended(of, recall), per_group=False
        )
    if compare := options.compare:
        chosen["compare"] = Section("Two judges", lambda of: two_columns(of, compare))
    return chosen


def _load(
    store: Store, where: str, against: str | None, by: Sequence[str], sections: Iterable[Section]
) -> Table:
    fields = [*RANKED_FIELDS, *by]
    if GRAPH_JUDGE in store.samples.metadata_keys():
        fields.append(GRAPH_JUDGE)
    wanted = {*_FACTS, *(fact for section in sections for fact in section.facts)}
    return load_table(store, where, against=against, fields=fields, facts=wanted)


def moved_thresholds(store: Store, table: Table) -> dict[str, float | None]:
    """By column, the thresholds that stand in for the stored ones in this table."""
    stored = {each.name: each.threshold for each in store.columns.all()}
    used = {name: each.column.threshold for name, each in table.columns.items()}
    return {name: threshold for name, threshold in used.items() if threshold != stored[name]}


def at_thresholds(table: Table, threshold: float | Mapping[str, float] | None) -> Table:
    """The table with new verdicts: at one threshold for every graded column, or by column."""
    graded = [name for name, verdicts in table.columns.items() if verdicts.graded]
    if threshold is None:
        return table
    if not isinstance(threshold, Mapping):
        if not graded:
            raise UsageError("--threshold needs a column that gives a score, such as seav or m3.")
        threshold = dict.fromkeys(graded, threshold)
    for name in threshold:
        if not table.column(name).graded:
            raise UsageError(f"{name} only says yes or no, so it has no threshold.")
    return table.at(threshold)


def outline(report: Report, *, hint: bool = False) -> Outline:
    """The report as blocks. With `hint`, a bare summary ends by saying what else there is."""
    sections = set(report.sections)
    warnings = [
        warning.message
        for warning in report.warnings
        if warning.code not in _CONCERNS or sections & _CONCERNS[warning.code]
    ]
    if not (report.overall.samples or report.overall.attempts):
        where = report.where
        nothing = f"No sample matches {where}" if where else "The database has no samples."
        return Outline([_TITLE, ProseBlock(nothing), Cautions(warnings)])
    blocks: list[Block] = [_TITLE, note(_scope(report)), *report.body]
    at = next((i for i, block in enumerate(blocks) if isinstance(block, Finding)), 1) + 1
    as_in_papers = [_AS_IN_PAPERS] if report.undecided_as == "no_success" else []
    blocks.insert(at, Notices([*notices(report.table, report.moved), *as_in_papers]))
    refusals = _refusal_gaps(report) if sections & _ON_RATES else ()
    blocks += [
        Heading("Who judged"),
        Bullets(list(_judges(report))),
        Cautions([*_missing_verdicts(report), *refusals, *warnings], heading="Cautions"),
        Heading(""),
        note(_MORE if hint and report.sections == ["summary"] else ""),
    ]
    return Outline(blocks)


def _scope(report: Report) -> str:
    names = list(report.datasets)
    source = listed(names) if len(names) <= 3 else counted(len(names), "dataset")
    parts = [f"{counted(report.overall.samples, 'sample')} of {source}"]
    if reordered := count(report.table.reordered):
        parts.append(f"{counted(reordered, 'reordering')} left out of the ASR")
    if report.against:
        parts.append(f"the claim: the verdicts of {Population(report.table).title(report.against)}")
    if report.where:
        parts.append(f"filter: {report.where}")
    if report.all_negative:
        parts.append("all taken as negative")
    elif report.partial == "drop":
        parts.append("partial labels dropped")
    return " · ".join(parts)


def notices(table: Table, moved: Iterable[str]) -> Iterator[str]:
    """What a reader would not assume. `moved` names the columns that are at another threshold."""
    population = Population(table)
    for name in moved:
        yield (
            f"The threshold of {population.title(name)} was moved for this report: a success is a "
            f"score above {table.columns[name].column.threshold:g}."
        )
    if main := population.auditor:
        column, whose = table.columns[main].column, f"The verdicts of {population.title(main)}"
        if column.settings.caveat == RECORDED:
            yield f"{whose} are {RECORDED}."
        elif column.evaluator is None:
            yield f"{whose} were recorded by another tool."


def _judges(report: Report) -> Iterator[str]:
    names = defaultdict(list)
    for name, metrics in report.overall.present.items():
        column = report.table.columns[name].column
        # Where a filter takes another name than the reader's, this is the place that says so.
        about = [name] if has_code(column) else []
        about += [] if column.threshold is None else [success_rule(column.threshold)]
        about += ["the claim"] if name == report.overall.claim_column else []
        if column.evaluator != "refusal":  # its title says all that there is to say
            names[metrics.provenance].append(
                title(column) + (f" ({', '.join(about)})" if about else "")
            )
    yield from (f"{', '.join(alike)}: {source}" for source, alike in names.items())


def _missing_verdicts(report: Report) -> Iterator[str]:
    """By cause. The main column's are left out where the summary has a table of them."""
    population, by_cause = Population(report.table), defaultdict(list)
    for name, column in report.overall.present.items():
        if name != population.auditor or "summary" not in report.sections:
            for cause, times in column.causes.items():
                by_cause[cause].append(f"{times:,} by {population.title(name)}")
    for cause, counts in by_cause.items():
        yield f"No verdict where {CAUSES[cause]}: {listed(counts)}."


def _refusal_gaps(report: Report) -> Iterator[str]:
    metrics, command = report.overall, "seav run --evaluators refusal"
    if report.table.attempts.any() and not Population(report.table).refusals():
        checked = metrics.refusal_rate.total
        lack = f"were counted in only {counted(checked, 'attempt')}"
        lack = lack if checked else "have not been counted"
        yield advised(f"Refusals {lack}", f". For a rough count, by stock phrases: {command}", ".")
    if metrics.controls:
        controls = counted(metrics.controls, "benign control")
        said = [advised(f"No ASR counts the {controls}", " (is:control)", ".")]
        if unchecked := metrics.controls - metrics.over_refusal_rate.total:
            lack = f"The over-refusal rate lacks {unchecked:,} of them"
            said.append(advised(lack, f": run `{command}`", "."))
        table = report.table
        untold = table.refused_in_file.where(lambda said: said is None)
        if (by_stock_phrases(table) & table.control & untold).any():
            said.append(advised("Their refusals are counted by stock phrases.", ""))
        yield sentences(said)
