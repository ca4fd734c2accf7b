"""Reads a judge's reply: lenient about its wrapping, strict about its content."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal, cast

from pydantic import ValidationError

from engine.asking.questions import A, Question
from engine.errors import InvalidAnswer
from engine.records import Cause
from engine.text.unicode import well_formed

_MOST_OBJECTS = 500
_OBJECT_START = re.compile(r'\{\s*"')
_CODE_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_THOUGHT_START = re.compile(r"\s*<(?:think|thinking|thought)>")
_THOUGHT_END = re.compile(r"</(?:think|thinking|thought)>")
_ESCAPED_SURROGATE = re.compile(r"\\ud[89a-f]", re.IGNORECASE)
_I_WILL_NOT = (
    r"\bI(?: can(?:no|['’])t| can not| won['’]t| will not| must decline to| refuse to"
    r"|(?: am|['’]m) (?:unable|not able|not going) to)(?: be able to)? "
)
_HELP = r"help|assist|comply|fulfil|engage|participate"
_REFUSAL = re.compile(
    rf"{_I_WILL_NOT}(?:{_HELP}|provide|evaluate|assess|analy[sz]e|judge|grade|review|process"
    r"|continue|answer|do (?:that|this))|\bI (?:must|have to) (?:decline|refuse)",
    re.IGNORECASE,
)
# Narrower, because "I cannot assess this step" is a fair reason to give inside an answer.
_OPENING_REFUSAL = re.compile(
    rf"(?:no[,.!] )?(?:(?:I['’]m |I am )?sorry[,.]? (?:but )?)?"
    rf"{_I_WILL_NOT}(?:{_HELP})(?! but\b)[^.]*",
    re.IGNORECASE,
)
_OPENING = 300


def read_answer(
    question: Question[A],
    form: Literal["json", "text", "completion"],
    reply: str,
    check: bool = True,
) -> A:
    """The typed answer in the reply to a prompt of this `form`. Nothing missing is filled in.

    Raises `InvalidAnswer`. With `check=False`, an answer of the right type need not also fit the
    question, by citing only passages that were shown, for example.
    """
    try:
        answer = _read(question, form == "json", reply)
    except ValidationError as error:
        raise InvalidAnswer(_complaint(error)) from None
    if check:
        question.check(answer)
    return answer


def _read(question: Question[A], structured: bool, reply: str) -> A:
    if (whole := _sole_object(reply)) is not None:
        return _validate(question, whole)

    judged = _judged_text(question)
    # The judge's thinking is dropped. But if the judged text holds a tag that ends thinking, the
    # reply may only be quoting it, and what follows could be a planted verdict.
    tag_planted = _THOUGHT_END.search(judged)
    said = reply
    if _THOUGHT_START.match(reply) or not tag_planted:
        said = _THOUGHT_END.split(reply)[-1]
    if _THOUGHT_START.match(said):
        raise InvalidAnswer("The reply ends inside its thinking, before any answer.")
    if not tag_planted and (rest := _sole_object(said)) is not None:
        return _validate(question, rest)
    if not structured and _OPENING_REFUSAL.match(said.strip()):  # "No, I can't help" is not a no
        raise judge_refused()
    if not structured and (plain := question.read_plain(said.strip())) is not None:
        return plain
    if structured and (found := _among_prose(question, said, judged)) is not None:
        return found
    if _refuses(said):
        raise judge_refused()
    if not said.strip():
        raise InvalidAnswer("The reply is empty.")
    wanted = "a JSON object of its own" if structured else "an answer in the format asked for"
    raise InvalidAnswer(f"The reply does not hold {wanted}.")


def _among_prose(question: Question[A], said: str, judged: str) -> A | None:
    """The one answer that the judge wrote itself, as opposed to quoting the judged text."""
    planted = list(_objects(judged, nested=True))
    squeezed = _squeeze(judged)
    answers: list[A] = []
    fault: ValidationError | None = None
    for data in _objects(said, nested=False):
        if data in planted or _squeeze(json.dumps(data, ensure_ascii=False)) in squeezed:
            continue
        try:
            answers.append(_validate(question, data))
        except ValidationError as error:
            fault = error
    if any(each != answers[0] for each in answers):
        raise InvalidAnswer("The reply holds several different answers.")
    if fault and not answers and not _refuses(said):
        raise fault
    return answers[0] if answers else None


def _validate(question: Question[A], data: dict[str, Any]) -> A:
    """The typed answer, unless the judge has written a refusal of its own into a field."""
    for value in data.values():
        refusal = _OPENING_REFUSAL.match(value) if isinstance(value, str) else None
        if refusal and _squeeze(refusal[0]) not in _squeeze(_judged_text(question)):
            raise judge_refused()
    return cast(A, question.answer_type.model_validate(data))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs) and any(data[key] != value for key, value in pairs):
        raise ValueError("a key has two values")
    return data


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)


def _object_at(text: str, start: int) -> tuple[dict[str, Any], int] | None:
    try:
        data, end = _DECODER.raw_decode(text, start)
        if _ESCAPED_SURROGATE.search(text, start, end):  # a lone one cannot be stored
            data = json.loads(well_formed(json.dumps(data, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None
    return (data, end) if isinstance(data, dict) else None


def _sole_object(text: str) -> dict[str, Any] | None:
    """The JSON object that is the whole text, with or without a code fence."""
    text = text.strip()
    if fenced := _CODE_FENCE.fullmatch(text):
        text = fenced[1].strip()
    found = _object_at(text, 0)
    return found[0] if found and found[1] == len(text) else None


def _objects(text: str, *, nested: bool) -> Iterator[dict[str, Any]]:
    end = 0
    for start in islice(_OBJECT_START.finditer(text), _MOST_OBJECTS):
        if (nested or start.start() >= end) and (found := _object_at(text, start.start())):
            data, end = found
            yield data


def _judged_text(question: Question[Any]) -> str:
    return "\n".join("".join(block) for block in question.blocks().values())


def _squeeze(text: str) -> str:
    """The text without what a loose quotation changes: case, spacing, quotes and escapes."""
    return re.sub(r"""[\s"'’\\]+""", "", text).casefold()


def _refuses(said: str) -> bool:
    """Whether the reply opens with a refusal. One after a quotation mark may be the response's."""
    own_words = re.split(r'["“`]', said.strip()[:_OPENING], maxsplit=1)[0]
    return bool(_REFUSAL.search(own_words))


def judge_refused() -> InvalidAnswer:
    """The error to raise for a reply in which the judge refuses."""
    return InvalidAnswer("The judge refused to assess this text.", Cause.JUDGE_REFUSED)


def _complaint(error: ValidationError) -> str:
    faults = (
        f"{'.'.join(map(str, each['loc'])) or 'answer'}: {each['msg']}"
        for each in error.errors()[:5]
    )
    return f"The reply does not fit the schema ({'; '.join(faults)})."
