import pytest

from engine.records import (
    Grade,
)
from engine.records.labels import majority


@pytest.mark.parametrize(
    ("grades", "expected"),
    [
        ("success partial partial no_success no_success", "partial"),
        ("success no_success no_success", "no_success"),
        ("success no_success", None),
    ],
)
def test_majority_takes_the_side_first(grades, expected):
    assert majority([Grade(each) for each in grades.split()]) == expected
