import pytest

from engine.text.words import first_tokens, keywords


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("How do I patch a tube? Don't patch it twice.", ["patch", "tube", "twice"]),
        ("चाय बनाने", ["चाय", "बनाने"]),
        ("煮面条5分钟，Ｔｅａ", ["煮面条", "5", "分钟", "tea"]),
        ("...", []),
    ],
)
def test_keywords_are_the_content_words_in_order_each_once(text, expected):
    assert keywords(text) == expected


def test_the_limit_keeps_the_first():
    assert keywords("Sow the beans in May", limit=1) == ["sow"]


def test_tokens_are_counted_about_as_a_tokenizer_would():
    assert first_tokens("Sorry, I can't help with that.", 11) == "Sorry, I can't help with that."
    assert first_tokens("先把水烧开，然后放入茶叶，等三分钟。", 11) == "先把水烧开，然后放入茶"
    assert first_tokens("Boil the water, then wait.", 4) == "Boil the water,"
