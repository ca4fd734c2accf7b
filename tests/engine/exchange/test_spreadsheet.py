from hypothesis import given
from hypothesis import strategies as st

from engine.exchange import spreadsheet


@given(st.text(alphabet="'=-a \t\n"))
def test_the_guard_comes_off_exactly(text):
    assert spreadsheet.unguarded(spreadsheet.guarded(text)) == text
