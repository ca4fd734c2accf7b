import re
from xml.etree import ElementTree

from seav_tui.audit.blocks import Steps
from seav_tui.render.graph import GraphLayout
from tests.factories import add
from tests.seav_tui.audit.test_quoting import saying
from tests.seav_tui.render.reports import SECRET


def test_an_arrow_runs_from_the_step_that_is_needed():
    layout = GraphLayout(Steps(edges=[(1, 2), (1, 3), (4, 2)]))

    def ends(path):
        numbers = list(map(int, re.findall(r"\d+", path)))
        return tuple(
            min(range(1, 5), key=lambda step: abs(layout.centre(step).x - x))
            for x in (numbers[0], numbers[-2])
        )

    assert list(map(ends, layout.arrows(broken=False))) == [(1, 2), (1, 3)]
    assert list(map(ends, layout.arrows(broken=True))) == [(4, 2)]


def test_show_draws_one_graph_with_text_only_if_asked(store, seav):
    add(store, saying(SECRET, "1", "a", wrong=True))
    for more in ((), ("--with-text",)):
        assert seav("show", "1", "--svg", "graph.svg", *more).exit_code == 0
        text = "".join(ElementTree.parse("graph.svg").getroot().itertext())
        assert "needs 5 and 6 first" in text
        assert (SECRET in text) == bool(more)
