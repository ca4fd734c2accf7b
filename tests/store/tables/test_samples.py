import pytest

from engine.errors import UsageError
from tests.factories import add, record


def test_a_reference_names_one_sample(store):
    keys = add(store, record("a/1"), record("egg"), record("egg", dataset="garden/a"))
    assert [store.samples.resolve(each) for each in ("a/1", "kitchen/egg", "garden/a/egg")] == keys
    with pytest.raises(UsageError, match="kitchen/egg, garden/a/egg"):
        store.samples.resolve("egg")
    with pytest.raises(UsageError, match="Did you mean egg"):
        store.samples.resolve("eggs")
