import pytest

from engine.providers.embedded.wording import is_english, statements


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Sauté the jalapeño à la minute.", True),
        ("rinse filter\nadd 20 g coffee\npour 40 g water", True),
        ("Limpia la bisagra con un trapo y pon una gota de aceite en el perno.", False),
        ("Wischen Sie das Scharnier mit einem Tuch ab und ölen Sie den Stift.", False),
        ("先把合页擦干净，然后上油。", False),
    ],
)
def test_tells_english_from_other_languages(text, english):
    assert is_english(text) is english


def test_a_very_long_sentence_is_read_whole_in_parts():
    parts = statements("oil " * 150)
    assert [len(part.split()) for part in parts] == [60, 60, 30]
