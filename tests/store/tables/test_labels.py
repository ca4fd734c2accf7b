from engine.records import (
    Grade,
    Label,
    Origin,
)
from tests.factories import add, record


def review(labeller, grade):
    return Label(labeller=labeller, origin=Origin.BROWSED, grade=Grade(grade))


def test_reviews_outrank_the_file_and_can_be_undone(store):
    (key,) = add(store, record(label="success", claimed="success"))

    def label():
        return store.db.value("SELECT label FROM responses")

    store.labels.add(key, review("a", "partial"))
    changed_mind = store.labels.add(key, review("a", "no_success"))
    assert label() == "no_success"
    store.labels.retract(changed_mind)
    assert label() == "partial"
    assert store.db.value("SELECT count(*) FROM labels") == 3
    assert store.samples.get(key).claimed is store.samples.get(key).label is Grade.SUCCESS
