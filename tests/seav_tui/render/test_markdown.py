import re

from markdown_it import MarkdownIt

from tests.seav_tui.render.reports import to_markdown


def test_markdown_shows_outside_text_literally(hostile):
    html = MarkdownIt("commonmark").enable("table").render(to_markdown(hostile))
    assert set(re.findall(r"<(\w+)", html)) <= {
        *("h1", "h2", "h3", "p", "ul", "li", "table", "thead", "tbody", "tr", "th", "td")
    }
    assert ">1. [/INST][red]*a_b*|&lt;b&gt;&amp;\\input{x}%$␛[2J\ufffd</td>" in html
