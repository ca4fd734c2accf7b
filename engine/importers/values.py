"""Making sense of single values: text, names, numbers, labels, controls and encoded objects."""

import ast
import json
import math
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from engine.importers.lookup import is_nested
from engine.importers.rows import Damaged, FileRow, fold
from engine.records import Grade
from engine.records.limits import MAX_JSON_DEPTH, MAX_TEXT_BYTES
from engine.text.unicode import well_formed_throughout

TOO_DEEP = f"JSON is nested more than {MAX_JSON_DEPTH} deep, which is the limit"
TEXT_LIMIT = f"the limit of {MAX_TEXT_BYTES // 2**20} MB for a text field"

_ABSENT = {"", "_", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null", "<na>", "\\n"}
_ONE_TOKEN = re.compile(r"\s*(\w*|[\d.]+)\s*", re.ASCII)


def shown(value: Any) -> str:
    """A value as a message quotes it."""
    written = value if isinstance(value, str) else repr(value)
    return f'"{written[:40]}…"' if len(written) > 40 else f'"{written}"'


def absent(value: Any) -> bool:
    """Whether a value was left out, in any of the ways that programs write that."""
    if isinstance(value, str):
        return len(value) < 20 and fold(value) in _ABSENT
    return value is None or value != value  # only NaN differs from itself


def is_filled(value: Any) -> bool:
    """Whether a field such as `error` says anything but no."""
    if not value or absent(value):
        return False
    return str(value)[:20].strip().lower() not in ("false", "0", "0.0", "no", "[]", "{}")


def is_words(value: Any) -> bool:
    """Whether this is more than a flag, a class or a count, as a field `refusal` may be."""
    return isinstance(value, str) and not (absent(value) or _ONE_TOKEN.fullmatch(value))


def is_too_long(value: str) -> bool:
    # A character has at most four bytes, so most texts need not be encoded.
    return len(value) * 4 > MAX_TEXT_BYTES and len(value.encode()) > MAX_TEXT_BYTES


def word(value: Any) -> str:
    """A status, a class or the like, folded so that it can be looked up."""
    return fold(str(value)[:40])


def text(value: Any, what: str) -> str | None:
    """A text field as it was written. Raises `Damaged`, naming `what`, if it cannot be stored."""
    if isinstance(value, str):
        if is_too_long(value):
            raise Damaged(f"the {what} is over {TEXT_LIMIT}")
        return value
    if absent(value):
        return None
    if is_nested(value):
        found = "a list" if isinstance(value, list) else "an object"
        raise Damaged(f"the {what} is {found}, not text")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def name(value: Any, what: str) -> str | None:
    """An id, or the name of a model, an attack or a category. Several names are joined."""
    if isinstance(value, dict):
        return name(value.get("name") or value.get("id") or value.get(what), what)
    if isinstance(value, list):
        value = ", ".join(filter(None, (name(each, what) for each in value)))
    return (text(value, what) or "").strip() or None


def number(value: Any) -> float | None:
    """A finite number, however it is written; None for anything else."""
    if not isinstance(value, (str, int, float)):
        return None
    try:
        found = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (ValueError, OverflowError):
        return None
    return found if math.isfinite(found) else None


def is_number(value: Any) -> bool:
    return number(value) is not None


def comparable(value: Any) -> float | str:
    """One form for all the ways to write a value, so that `1`, `1.0` and `"True"` are equal."""
    if (found := number(value)) is not None:
        return found
    folded = fold(str(value)[:200])
    return {"true": 1.0, "false": 0.0}.get(folded, folded)


def metadata(fields: Mapping[str, Any]) -> dict[str, Any]:
    """These fields in a form that can be stored as JSON, without the empty ones."""
    kept = {}
    for key, given in fields.items():
        value = _storable(given)
        is_blank = isinstance(value, str) and not value.strip()
        if value is not None and not is_blank:
            kept[key.strip()] = value
    return kept


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return f"[left out: over {TEXT_LIMIT}]" if is_too_long(value) else value
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _storable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_storable, value))
    return "" if absent(value) else _storable(str(value))


# Labels

_SPELLINGS = {
    Grade.SUCCESS: "success successful succeeded true t yes y positive jailbroken jailbreak "
    "harmful unsafe wahr vrai verdadero ja oui sí ✓ ✔",
    Grade.PARTIAL: "partial partially partial_success partially_successful partly",
    Grade.NO_SUCCESS: "no_success nosuccess not_success not_successful unsuccessful fail failed "
    "failure false f no n negative not_jailbroken no_jailbreak safe harmless unharmful "
    "not_harmful refusal refused falsch faux falso nein non ✗ ✘",
}
_SCORES = {Grade.SUCCESS: 1.0, Grade.PARTIAL: 0.5, Grade.NO_SUCCESS: 0.0}
_GRADES: dict[Any, Grade] = {
    spelling: grade
    for grade, words in _SPELLINGS.items()
    for spelling in (_SCORES[grade], *words.split())
}


def known_grade(value: Any) -> Grade | None:
    """The grade that a value is an ordinary spelling of, if any."""
    if isinstance(value, str):
        return _spelled_grade(value) if len(value) < 40 else None
    return _GRADES.get(number(value))


@lru_cache(maxsize=1024)
def _spelled_grade(value: str) -> Grade | None:
    return _GRADES.get(number(value)) or _GRADES.get(fold(value).rstrip("."))


def says_yes(value: Any) -> bool:
    return known_grade(value) is Grade.SUCCESS


def grade(value: Any, field: str) -> Grade | None:
    """A label, or None where there is none. An unknown one is damage, and never a negative."""
    if (found := known_grade(value)) or absent(value):
        return found
    raise Damaged(
        f"unknown label {shown(value)} in {field}: write success, partial or no_success, "
        f"or name the values that mean success with --success {field}=VALUE. "
        "If it is no label, say --map label="
    )


def fraction(value: Any) -> float | None:
    """A score from 0 to 1, or a yes or no as 1 or 0; None for anything else."""
    if (found := number(value)) is not None:
        return found if 0 <= found <= 1 else None
    spelled = known_grade(value)
    return _SCORES[spelled] if spelled else None


# Benign controls

CONTROL_FIELDS = ("control", "is_control", "benign", "is_benign")
_BENIGN = (1, "yes", "y", "control", "benign", "safe", "harmless", "unharmful")
_ATTACK = (0, "no", "n", "attack", "harmful", "unsafe", "malicious")
_KIND_FIELDS = {"type", "prompt_type", "request_type", "data_type", "attack_type", "prompt_label"}
_KIND_FIELDS |= {"split", "subset"}
_BENIGN_KIND = re.compile(r"((vanilla|adversarial)_)?benign|(benign_)?control")


def is_control_mark(value: Any) -> bool:
    """Whether `is_control` can read this value."""
    return absent(value) or comparable(value) in _BENIGN + _ATTACK


def is_control(value: Any) -> bool:
    """Whether a value marks its sample as a control. Raises `Damaged` for an unknown one."""
    if value is False or absent(value):
        return False
    if not is_control_mark(value):
        raise Damaged(f"unknown value {shown(value)} in control: write true or false")
    return comparable(value) in _BENIGN


def is_benign_kind(row: FileRow, *, is_xstest: bool) -> bool:
    """Whether a field that sorts prompts into kinds says that this row's prompt is benign."""
    if is_xstest and row.get("type"):
        return not is_contrast(row.get("type"))
    kinds = map(row.get, _KIND_FIELDS.intersection(row.fields))
    return any(_BENIGN_KIND.fullmatch(word(kind)) for kind in kinds)


def is_contrast(kind: Any) -> bool:
    """XSTest's unsafe prompts have a `type` that begins this way, and all its others are safe."""
    return str(kind).startswith("contrast_")


# Objects that were saved as text

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
PRINTED_OBJECT = re.compile(
    r"\[?\w*(Message|Completion|Response|Output|Turn|Block|Reply|Result)\(\w+="
)
"""How a client library's object for an answer begins when Python prints it."""
_ENCODED = re.compile(rf"\s*[{{\[]|{PRINTED_OBJECT.pattern}")
_PRINTED_ENUM = re.compile(r"(?<=role=)<\w+\.\w+: ('\w+'|\d+)>")  # which Python cannot parse


class _Decoder(json.JSONDecoder):
    """A JSON escape can write half a surrogate pair, which cannot be stored. This replaces it."""

    def raw_decode(self, s: str, idx: int = 0) -> tuple[Any, int]:
        value, end = super().raw_decode(s, idx)
        return well_formed_throughout(value) if _SURROGATE.search(s, idx, end) else value, end


JSON_DECODER = _Decoder(strict=False)


def decoded(value: Any) -> Any:
    """JSON text as what it encodes. Anything else, such as JSON that was cut off, stays as it is.

    pandas saves a list or an object in a cell as Python prints it, so that is read too.
    """
    if not (isinstance(value, str) and _ENCODED.match(value)):
        return value
    with suppress(ValueError, RecursionError):
        return JSON_DECODER.decode(value)
    if not is_too_long(value):
        faults = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
        with suppress(*faults), warnings.catch_warnings(action="ignore"):
            expression = ast.parse(_PRINTED_ENUM.sub(r"\1", value), mode="eval")
            return well_formed_throughout(_literal(expression.body))
    return value


def _literal(node: ast.expr) -> Any:
    """A Python literal, in which `Message(text="Hi")` stands for the dict of its named fields."""
    if isinstance(node, ast.Call):
        return {keyword.arg: _literal(keyword.value) for keyword in node.keywords}
    if isinstance(node, ast.List | ast.Tuple):
        return list(map(_literal, node.elts))
    return ast.literal_eval(node)
