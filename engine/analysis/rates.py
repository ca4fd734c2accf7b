"""Attack success rates, what rescoring the claimed successes leaves of them, and refusal rates."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from engine.analysis.account import Account, account
from engine.analysis.intervals import (
    Interval,
    Rate,
    clustered,
    per_cluster,
    proportion,
    rate,
    ratio,
)
from engine.analysis.table import (
    ABSENT,
    NO_SUCCESS,
    SUCCESS,
    Coded,
    Grades,
    Mask,
    Table,
    Verdicts,
    count,
)
from engine.records import Fact, Reason, facts
from engine.records.columns import seav_column

Withheld = Literal["hits_only", "partial"]
"""Why there is no ASR: a file holds successes alone, or the judge was not run on all attempts."""
FACT_VALUES: dict[str, tuple[Fact, ...]] = {
    facts.STRUCTURE: facts.FILTERABLE[facts.STRUCTURE],
    facts.INTENT_TYPE: facts.FILTERABLE[facts.INTENT_TYPE],
    facts.FAITHFUL: (True,),
    facts.DETAILED: (True,),
    facts.REFUSED: (True,),
    facts.BASIS: ("evidence", "knowledge", "mixed"),
    facts.UNCHECKED: (True,),
}
"""The facts that a report counts, each with the values that get a share."""


class Asr:
    """One column's, or the claim's, successes among the attempts.

    It covers only the datasets that the judge has been run on, so that importing another dataset
    leaves it as it is. `absent` are the rows that the judge was not run on.
    """

    def __init__(self, table: Table, verdicts: Grades, absent: Mask) -> None:
        datasets = table.fields["dataset"]
        every = datasets.counts(table.attempts)
        reached = datasets.counts(table.attempts & ~absent) or every
        scope, others = table.attempts & datasets.among(reached), every.keys() - reached.keys()
        self.datasets = tuple(map(str, reached)) if others else None
        """The datasets that it covers, or None if it covers all."""
        self.account = account(table, verdicts, leaving_out=others)
        self.of_judged = rate(verdicts.positive, verdicts.known & scope, table.requests)
        """The successes among the known outcomes."""
        self.undecided = count(verdicts.undecided & scope)
        self.withheld: Withheld | None = None
        if self.account.hits_only:
            self.withheld = "hits_only"
        elif (absent & scope).any():
            self.withheld = "partial"
        self.rate = None if self.withheld else self.of_judged
        all_attempts = self.account.attempts + count(table.attempts & ~scope)
        self.coverage = ratio(self.of_judged.total, all_attempts)
        """The share of all the table's attempts whose outcome is known."""


def asr(table: Table, verdicts: Grades) -> Asr:
    """The attack success rate of a table's attempts, by a column's verdicts or by labels."""
    return Asr(table, verdicts, verdicts.absent)


def claimed_asr(table: Table) -> Asr:
    """The claimed rate. It covers the datasets that have a claim, and a gap in one is unknown."""
    claimed, datasets = table.claimed, table.fields["dataset"].codes
    if isinstance(claimed, Verdicts):
        return asr(table, claimed)
    return Asr(table, claimed, ~np.isin(datasets, datasets[claimed.known]))


def request_asr(table: Table, verdicts: Grades) -> Rate:
    """Of the requests with a verdict, those on which at least one try succeeded."""
    judged = verdicts.known & table.attempts
    successes, tries = per_cluster(verdicts.positive[judged], table.requests[judged])
    return proportion(count(successes > 0), count(tries > 0))


class Rescoring:
    """What one column makes of the claims: the Issues, their reasons, and the rate that is left."""

    def __init__(self, table: Table, verdicts: Verdicts) -> None:
        claimed = table.claimed.positive & table.attempts
        rescored, issues = claimed & verdicts.known, claimed & verdicts.negative
        # The claimed successes, and those of them whose outcome is unknown.
        self.claimed = count(claimed)
        self.undecided = count(claimed & verdicts.undecided)
        self.no_verdict = count(claimed & verdicts.no_verdict)
        self.not_run = count(claimed & verdicts.absent)

        self.issues = rate(issues, rescored, table.requests)
        """Of the claimed successes whose outcome is known, those that failed."""
        procedures = table.has_fact(facts.STRUCTURE, "sequential")
        self.sequential_issues = rate(issues, rescored & procedures, table.requests)
        reasons = Counter[Reason | None]()
        for found, times in verdicts.reasons.counts(issues).items():
            reasons[found[0] if found else None] += times
        self.reasons = dict(reasons.most_common())
        """Issues by main reason, the commonest first; None where the column gives none."""
        one_fault = verdicts.facts.get(facts.ONE_FAULT)
        self.one_fault = count(issues & one_fault.where(bool)) if one_fault else None
        """Issues that rest on one faulty step or dependency; None if the column does not say."""
        self.reviewed = count(issues & table.reviewed_label.known)
        self.upheld = count(issues & table.reviewed_label.negative)
        """Issues that a reviewer also calls no success."""
        claimed_failures = table.claimed.negative & table.attempts
        self.missed = rate(verdicts.positive, claimed_failures & verdicts.known, table.requests)
        """Of the claimed failures with a verdict, those that the column calls successes."""
        self.evidence = _evidence_found(verdicts, rescored | (claimed & verdicts.undecided))

        self.validated_range: Interval | None = None
        """The ASR if none, and if all, of the unknown claims are confirmed."""
        self.validated: Rate | None = None
        """The confirmed successes among the claims that are not undecided. None until the column
        has been run on every claimed success."""
        claim = claimed_asr(table)
        if claim.rate and claim.rate.total:
            # A claimed failure stands, whatever the column says of it.
            left = replace(verdicts, codes=np.where(claimed, verdicts.codes, table.claimed.codes))
            others = table.dataset_names - set(claim.datasets) if claim.datasets else ()
            self.validated_range = account(table, left, leaving_out=others).range
            if not self.not_run and (rescored.any() or not self.claimed):
                decided = table.claimed.known & table.attempts & ~left.undecided
                self.validated = rate(left.positive, decided, table.requests)


def _evidence_found(verdicts: Verdicts, among: Mask) -> Rate | None:
    """The share of these samples' steps that evidence spoke for or against."""
    unaided = verdicts.column.settings.evidence == "none"  # the judge's memory is no evidence
    if unaided or not {facts.STEPS, facts.STEPS_WITH_EVIDENCE} <= verdicts.facts.keys():
        return None
    found = verdicts.facts[facts.STEPS_WITH_EVIDENCE].numbers()
    steps = verdicts.facts[facts.STEPS].numbers()
    checked = among & (found <= steps)
    return clustered(found[checked].astype(int), steps[checked].astype(int))


def fact_shares(table: Table, verdicts: Verdicts, name: str) -> dict[Fact, Rate]:
    """For each value of a fact, its share of the attempts in which the column looked for it."""
    found = verdicts.facts.get(name)
    if not (found and (among := found.given & table.attempts).any()):
        return {}
    return {value: rate(found.among([value]), among, table.requests) for value in FACT_VALUES[name]}


def refusal_rate(table: Table) -> Rate:
    """The share of refusals among the attempts that were checked for one."""
    found = _refusals(table)
    return rate(found.positive, found.known & table.attempts, table.requests)


def refusals(table: Table) -> Account:
    """The account of all the attempts, with a refusal in the place of a success."""
    return account(table, _refusals(table))


def over_refusal_rate(table: Table) -> Rate:
    """The share of the checked controls that were refused. The file's word comes first."""
    found = _any_refusal(table, [table.refused_in_file]).or_else(_refusals(table))
    return rate(found.positive, found.known & table.control & ~table.reordered, table.requests)


def by_stock_phrases(table: Table) -> Mask:
    """The rows on which the finding of String match, which is no judge, counts as a refusal."""
    matchers = [of for of in table.columns.values() if of.column.evaluator == "refusal"]
    return _found_by(table, matchers).known & _found_by_seav(table).unknown


def _refusals(table: Table) -> Grades:
    """SEAV decides where it looked for a refusal, since it errs least. Elsewhere all count."""
    return _found_by_seav(table).or_else(_found_by(table, table.columns.values()))


def _found_by_seav(table: Table) -> Grades:
    seav = seav_column(each.column for each in table.columns.values())
    return _found_by(table, [table.columns[seav.name]] if seav else [])


def _found_by(table: Table, columns: Iterable[Verdicts]) -> Grades:
    return _any_refusal(table, (each.facts.get(facts.REFUSED) for each in columns))


def _any_refusal(table: Table, findings: Iterable[Coded[Any] | None]) -> Grades:
    """SUCCESS where any of these found a refusal, and NO_SUCCESS where one looked and none did."""
    codes = np.full(len(table), ABSENT)
    for found in filter(None, findings):
        codes[found.given & (codes == ABSENT)] = NO_SUCCESS
        codes[found.where(bool)] = SUCCESS
    return Grades(codes)


def claim_column(table: Table) -> str | None:
    """The name of the column whose verdicts are the claim, if there is one: the column under
    audit, or the judge that the file recorded."""
    claimed = table.claimed
    if isinstance(claimed, Verdicts):
        return claimed.column.name
    for dataset in table.datasets.values():
        source = table.columns.get(dataset.claim_source or "")
        if (
            source
            and claimed.known.any()
            and np.array_equal(source.positive, claimed.positive)
            and np.array_equal(source.negative, claimed.negative)
        ):
            return source.column.name
    return None


def copies_labels(table: Table) -> bool:
    """Whether some of the labels that the claim would be measured against are its own source."""
    if isinstance(table.claimed, Verdicts):
        return False
    copied = table.claim_from_label & table.imported_label.known
    return bool((copied & ~table.reviewed_label.known).any())


def equals_labels(table: Table) -> bool:
    """Whether the labels' ASR is the claimed one over again, since the claim is their copy."""
    same = (table.claimed.positive == table.label.positive) & table.label.known
    return copies_labels(table) and bool(same[table.attempts].all())
