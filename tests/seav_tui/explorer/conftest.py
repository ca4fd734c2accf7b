import pytest

from tests.seav_tui.explorer.kitchen import stock


@pytest.fixture
def kitchen(store):
    """A small judged database with Issues, disagreements, a flip and a failure."""
    stock(store)
    return store
