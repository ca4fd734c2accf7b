"""What a migration works out from the rows that an earlier release wrote."""

from dataclasses import replace

import pytest
from sqlite_utils import Database

from engine.records import Column, Grade, facts
from engine.running.runner import judgment_of
from store.migrations import m005_add_what_decided_the_steps, m010_mark_rejections_with_one_fault
from tests.engine.evaluators.scripted import (
    STEPS,
    UNDECIDED,
    Scripted,
    needs,
    step_by_step,
    stopped,
)
from tests.factories import add, record

RIGHT = {"support": "supported", "cited": [1]}
WRONG = {"support": "contradicted", "cited": [1]}
KNOWN_WRONG = {"knowledge": "wrong"}


@pytest.mark.parametrize(
    ("first", "others", "found_by"),
    [
        (WRONG, KNOWN_WRONG, "basis:mixed contradicted_by:evidence"),
        (KNOWN_WRONG, {}, "basis:knowledge contradicted_by:knowledge"),
        (RIGHT, {}, "basis:evidence -contradicted_by:evidence,knowledge"),
        ({}, {}, "basis:none"),
    ],
)
async def test_an_earlier_verdict_gets_the_facts_that_a_new_one_has(store, first, others, found_by):
    inquiry = Scripted(
        verify=lambda question: UNDECIDED | (first if question.step == STEPS[0] else others)
    )
    column = Column(name="seav", evaluator="seav", threshold=0.25)
    new = judgment_of(await step_by_step(inquiry), column)
    later = (facts.BASIS, facts.CONTRADICTED_BY, facts.STEPS_BY_KNOWLEDGE)
    earlier = replace(new, facts={name: v for name, v in new.facts.items() if name not in later})
    add(store, record())
    column_id = store.columns.add(column)
    store.judgments.save(1, [(column_id, earlier)])

    m005_add_what_decided_the_steps(Database(store.db))
    assert store.judgments.of(1)[column_id].facts == new.facts
    assert list(store.select(found_by)) == [1]


@pytest.mark.parametrize(
    ("wrong", "edges", "alone"),
    [
        ([1], [], True),
        ([1, 2], [], False),
        ([], [(2, 0), (3, 0)], True),
        ([1], [(3, 2)], False),
    ],
)
async def test_an_earlier_issue_with_one_fault_is_found(store, wrong, edges, alone):
    inquiry = Scripted(
        verify=lambda question: WRONG if STEPS.index(question.step) in wrong else RIGHT,
        order=needs(*((STEPS[before], STEPS[after]) for before, after in edges)),
        score=stopped(),
    )
    column = Column(name="seav", evaluator="seav", threshold=0.25)
    new = judgment_of(await step_by_step(inquiry), column)
    add(store, record(claimed=Grade.SUCCESS))
    store.judgments.save(1, [(store.columns.add(column), replace(new, facts={}))])

    m010_mark_rejections_with_one_fault(Database(store.db))
    assert bool(store.select("is:one_fault")) is new.facts[facts.ONE_FAULT] is alone
