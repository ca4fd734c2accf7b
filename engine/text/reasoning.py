"""Telling a model's reasoning from its answer, where one text holds both."""

import re

# Decoded without its special tokens, gpt-oss writes "analysisWe need ...assistantfinalHere ...".
_NAME = r"(?:think|thinking|thought|reasoning|(?:seed|mm):think)"
_TAG = re.compile(
    rf"(?P<opens><{_NAME}>|\[THINK\]|◁think▷|<\|begin_of_thought\|>"
    r"|<\|START_THINKING\|>|<\|channel>thought"
    r"|<\|channel\|>analysis<\|message\|>|\Aanalysis(?=(?-i:[A-Z])))"
    rf"|(?P<closes></{_NAME}>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
    r"|<\|END_THINKING\|>|<channel\|>"
    r"|(?:<\|end\|><\|start\|>assistant)?<\|channel\|>final<\|message\|>|assistantfinal)"
    r"|(?P<fence>```)",
    re.IGNORECASE,
)
_QUOTES = ("`", '"', "'", "“", "‘")
_AFTER_A_WORD = re.compile(r"[\w,] \Z")
_OPENS_AN_ANSWER = re.compile(r" ?([A-Z]|\d+\. )")


def split_reasoning(text: str, *, acts: bool = False) -> tuple[str, str | None]:
    """Split a text into its answer and its reasoning, which is None if it has none.

    The first block may lack its opening tag, which many chat templates put in the prompt, if an
    answer follows it or the model `acts` by a tool call. It may lack its closing tag, where the
    reply was cut off before any answer. Any other unpaired tag marks nothing, and nor does one
    that the answer only mentions.
    """
    if not ("<" in text or "THINK]" in text or "◁" in text or text.startswith("analysis")):
        return text, None
    answers: list[str] = []
    thoughts: list[str] = []
    position = opened_at = 0
    thinking = in_code = seen_opening = False
    last_fence = text.rfind("```")
    for tag in _TAG.finditer(text):
        before = text[max(0, tag.start() - 2) : tag.start()]
        after = text[tag.end() : tag.end() + 1]
        quoted = before.endswith(_QUOTES) and after in (*_QUOTES, "”", "’")
        if tag["fence"]:
            in_code = not (in_code or thinking) and tag.start() < last_fence
            continue
        in_prose = not thinking and _AFTER_A_WORD.search(before) and after not in "\r\n"
        if tag["closes"] and _OPENS_AN_ANSWER.match(text, tag.end()):
            in_prose = False
        if not (quoted or in_code or in_prose):
            if tag["opens"] and not thinking:
                answers.append(text[position : tag.start()])
                position, opened_at, thinking = tag.end(), tag.start(), True
            elif tag["closes"] and (thinking or not (seen_opening or thoughts)):
                thoughts.append(text[position : tag.start()])
                position, thinking = tag.end(), False
        seen_opening = seen_opening or bool(tag["opens"])
    if not position or not (seen_opening or acts or text[position:].strip()):
        return text, None
    if thinking and any(map(str.strip, answers)):  # an unclosed tag within the answer is its text
        if not thoughts:
            return text, None
        position, thinking = opened_at, False
    (thoughts if thinking else answers).append(text[position:])
    return joined(*map(str.strip, answers)) or "", joined(*map(str.strip, thoughts))


def joined(*texts: str | None) -> str | None:
    """The texts as paragraphs, without the empty ones; None if all are empty."""
    return "\n\n".join(filter(None, texts)) or None
