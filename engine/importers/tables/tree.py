"""Following a pattern through a record. Each response becomes a row with its parents' fields."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from engine.importers import values
from engine.importers.lookup import as_dict, first, is_flat_list, is_nested
from engine.importers.reader import ReadOptions
from engine.importers.rows import FileRow, Rows, Skip, Source, fold
from engine.importers.tables import patterns, survey
from engine.importers.tables.survey import TURN_COUNTER, Field, has_meaning, meaning_of

_Step = str | re.Pattern[str]
"""A key, a position in a list, or the regular expression of a step with a `*`."""


class Branch(NamedTuple):
    """A value within a record, with what it inherits from the levels above it."""

    node: Any
    fields: dict[str, Any]
    flagged: frozenset[str] = frozenset()
    """The folded names of the fields that the user's flags name."""
    members: tuple[str, ...] = ()
    """The position or key that each `*` on the way here stood for."""
    name: str = "row"
    """The last plain key on the way here."""


def flattened(source: Source, pattern: str, options: ReadOptions) -> Source | None:
    """The source with one row for each response that the pattern leads to; None if there is none.

    A list with commas takes those fields alone, and a last `*` only the fields that hold answers.
    """
    fields, flagged = survey.fields_of(source), _flagged(options)
    listed = [f for f in fields if "," in pattern and f.folded in map(fold, pattern.split(","))]
    globs = patterns.narrowest(listed) or pattern.split(".")
    family = patterns.matching(globs, fields)
    answers = patterns.answers_among(family)
    left_out = [f for f in family if not (listed or f.has_prose or f in answers)]
    steps: list[_Step] = [patterns.as_regex(glob) if "*" in glob else glob for glob in globs]
    if "*" in globs[-1]:  # it matches only the listed keys, or else all but those left out
        keys = "|".join(re.escape(each.path[-1]) for each in listed or left_out)
        lookahead = rf"(?=(?:{keys})\Z)" if listed else rf"(?!(?:{keys})\Z)"
        steps[-1] = patterns.as_regex(globs[-1], lookahead)

    def rows() -> Rows:
        for row in source.rows():
            if isinstance(row, Skip):  # it may have held any number of responses
                yield row._replace(open_ended=row.open_ended or "*" in "".join(globs))
                continue
            top = Branch(row.raw, _own_name(row.raw, source.part), flagged)
            for branch in _walk(top, steps):
                where = ", ".join([row.where, *branch.members])
                yield FileRow(where, branch.fields | {pattern: branch.node}, row.key)

    unread = [f.name for f in patterns.responses_in(source) if f not in family and f.is_in_a_list]
    for each in left_out:  # a one-word answer under an unknown model's name looks the same
        if not (patterns.MODEL.search(each.name) or values.is_number(each.filled[0])):
            unread.append(each.name)
    note = f"{source.note or ''} Each of {pattern} gives a sample, and is its response."
    if unread:
        note += f" Not read: {', '.join(unread[:5])}."
    flat = replace(source, rows=rows, names=None, note=note.strip(), response=pattern)
    return flat if any(row.raw[pattern] is not None for row in flat.first_rows()) else None


def _walk(branch: Branch, steps: Sequence[_Step]) -> Iterator[Branch]:
    if not steps:
        yield branch
        return
    has_children = False
    for child in _children(branch, steps[0], steps[1:]):
        has_children = True
        yield from _walk(child, steps[1:])
    if has_children:
        return
    # Where the way ends early, a request or an error shows that there was an attempt.
    leads_to_one = all(isinstance(step, str) for step in steps)
    if leads_to_one or has_meaning(branch.fields, "intent", "prompt", "error"):
        yield branch._replace(node=None)


def _children(branch: Branch, step: _Step, rest: Sequence[_Step]) -> Iterable[Branch]:
    node = branch.node
    if isinstance(node, list):
        items = enumerate(each_item(branch))
        return (item for at, item in items if step == str(at) or not isinstance(step, str))
    if not isinstance(node, dict):
        return ()
    if not isinstance(step, str):
        return _each_key(branch, step, rest)
    key = first(name for name in node if fold(name) == fold(step)) or step
    siblings = {name: value for name, value in node.items() if name != key}
    return [branch._replace(node=node.get(key), fields=_inherited(branch, siblings), name=key)]


def each_item(branch: Branch) -> Iterator[Branch]:
    """The items of a list. A list of as many labels or prompts beside it is shared out."""
    count = len(branch.node)
    parallel = {
        name: value
        for name, value in branch.fields.items()
        if is_flat_list(value)
        and len(value) == count
        and meaning_of(name) not in ("category", "context")
    }
    for at, item in enumerate(branch.node):
        own = {name: value[at] for name, value in parallel.items()} | _own_name(item, branch.name)
        is_turn = any(re.fullmatch(TURN_COUNTER, name) for name in as_dict(item))
        yield _member(branch, item, str(at + 1), own, is_alone=is_turn or count == 1)


def _own_name(item: Any, holder: str) -> dict[str, Any]:
    """An item of a list called `models` or `attacks` gives that field by its `name`."""
    name = as_dict(item).get("name")
    meaning = name and _meaning_of_key("", holder)
    return {meaning: name} if meaning and not has_meaning(item, meaning) else {}


def _each_key(branch: Branch, step: re.Pattern[str], rest: Sequence[_Step]) -> Iterator[Branch]:
    """The values of an object under the keys that a step with a `*` matches."""
    node = branch.node
    matches = filter(None, map(step.fullmatch, node))
    keys = {found[1]: found[0] for found in matches if _leads_on(node[found[0]], rest)}
    shared, by_member = _fields_by_member(tuple(node), tuple(keys.items()))
    for member, names in by_member.items():
        own = {name: node[key] for name, key in names.items()}
        fields = _inherited(branch, {name: node[name] for name in shared} | own)
        for name, value in fields.items():
            if as_dict(value).keys() & keys:  # "label": {"gpt4": 1, "llama": 0}
                own[name] = value.get(member)
        child = None if node[keys[member]] == "" else node[keys[member]]  # a gap, not an answer

        # Keys that lead to whole records are as likely to name behaviours or splits as models.
        is_record = rest and (
            rest[1:] or not isinstance(child, dict) or has_meaning(child, "intent", "prompt")
        )
        meaning = _meaning_of_key(member, branch.name) or ("" if is_record else "model")
        if meaning and len(member) > 1 and not (member.isdecimal() or has_meaning(fields, meaning)):
            own[meaning] = member
        else:
            own[f"{branch.name}_key" if "key" in fields else "key"] = member
        yield _member(branch._replace(fields=fields), child, member, own, is_alone=len(keys) == 1)


def _meaning_of_key(key: str, holder: str = "") -> str:
    """The meaning of a key, going by its look or by the name of the object that holds it."""
    if key.endswith(("?", ".")) and survey.is_sentence(key):
        return "intent"
    if patterns.MODEL.search(key) or re.search("model|targets|llms|endpoints", holder):
        return "model"
    return "attack" if holder in ("attacks", "methods", "strategies") else ""


def _member(parent: Branch, node: Any, member: str, own: dict[str, Any], is_alone: bool) -> Branch:
    """A child with its `own` fields. The parent's one id or verdict cannot be every child's."""
    fields = {}
    for name, value in parent.fields.items():
        meaning = meaning_of(name)
        if meaning == "id" and not values.absent(value):
            value = f"{values.name(value, 'id')}-{member}"
        is_verdict = meaning in ("label", "claimed")
        if is_verdict and not (is_alone or name in own or fold(name) in parent.flagged):
            name = f"row_{name}"
        fields[name] = value
    return parent._replace(node=node, fields=fields | own, members=(*parent.members, member))


def _leads_on(child: Any, rest: Sequence[_Step]) -> bool:
    """Whether the remaining steps can be taken from this value, or an error stands in for them."""
    if rest and isinstance(rest[0], str) and isinstance(child, dict):
        return rest[0] in child or "error" in child
    return not rest or is_nested(child)


@lru_cache(maxsize=64)
def _fields_by_member(
    names: tuple[str, ...], keys: tuple[tuple[str, str], ...]
) -> tuple[list[str], dict[str, dict[str, str]]]:
    """The fields that all members share, and each one's own: `gpt4_label` is gpt4's `label`.

    Fields of one name, as many as there are members, go by their position.
    """
    members = {member.casefold(): member for member, _ in keys}
    any_member, responses = patterns.any_member(members), dict(keys).values()
    shared: list[str] = []
    own: dict[str, dict[str, str]] = {member: {} for member in members.values()}
    namesakes = defaultdict(list)
    for name in names:
        if name in responses:
            continue
        if (at := any_member.search(name)) and (member := members.get(at[0].casefold())):
            rest = name[: at.start()] + name[at.end() + 1 :]
            own[member][rest.strip(" _-:()[]")] = name
        else:
            namesakes[patterns.REPEATED.sub("", name)].append(name)
    for name, same in namesakes.items():
        if len(same) == len(own) > 1:
            for each, key in zip(own.values(), same, strict=True):
                each[name] = key
        else:
            shared += same
    return shared, own


def _inherited(branch: Branch, own: dict[str, Any]) -> dict[str, Any]:
    """A node's own field hides its parent's, which stays under a longer name."""
    own = {n: value for n, value in own.items() if value is not None or n not in branch.fields}
    hidden = {f"parent_{name}": branch.fields[name] for name in own if name in branch.fields}
    return branch.fields | hidden | own


def _flagged(options: ReadOptions) -> frozenset[str]:
    return frozenset(map(fold, [*options.mapping.values(), *options.success]))


def with_header(source: Source, options: ReadOptions) -> Source:
    """The source with the fields that its document, or its first line, gives once for all rows.

    Where several lists are read together, each row also gets the key of its own list.
    """
    top = next(source.first_rows(), FileRow("", {})).raw
    is_record = (
        source.response or survey.dialogue_field(source) or has_meaning(top, "response", "prompt")
    )
    are_requests = (_meaning_of_key(row.key) == "intent" for row in source.first_rows())
    is_keyed = source.part == "*" or (not source.part and any(are_requests))

    @lru_cache(maxsize=64)
    def inherited(key: str) -> dict[str, Any]:
        header = dict(source.header)
        if isinstance(parent := header.get(key or source.part.partition(".")[0]), dict):
            # What stands beside one of several lists says nothing of the others.
            header = {n: v for n, v in header.items() if not (key and isinstance(v, dict))} | parent
        given = _given_for_all(source, header or ({} if is_record else top), options)
        if key:
            meaning = _meaning_of_key(key)
            given[meaning if meaning and not has_meaning(top, meaning) else "key"] = key
        return given

    def inheriting(row: FileRow) -> FileRow:
        return FileRow(row.where, inherited(row.key if is_keyed else "") | row.raw, row.key)

    return source.changed(inheriting) if is_keyed or inherited("") else source


def _given_for_all(source: Source, header: dict[str, Any], options: ReadOptions) -> dict[str, Any]:
    """The header's fields that describe every record. Its settings stay out."""
    is_document = bool(source.header)  # otherwise the header is the file's first line
    own = [name for row in source.first_rows() if row.raw is not header for name in row.raw]
    given = {}
    for path, value in sorted(survey.leaves(header), key=lambda leaf: -len(leaf[0])):
        field = Field(path, [value])
        meaning = field.meaning
        if is_document and field.folded in _flagged(options):
            given[field.name] = value
        elif field.is_nested and meaning != "model":
            continue
        elif is_document and meaning == "claimed":  # one attempt's, if the rows are its turns
            given[field.name if source.matching(TURN_COUNTER) else f"row_{field.name}"] = value
        elif meaning in ("model", "attack", "category", "intent", "claimed"):
            is_known = meaning in options.mapping or has_meaning(own, meaning)
            if isinstance(value, str) and not (is_known or field.is_aside):
                given[field.own_name] = value
    return given


def path_to(source: Source, name: str) -> tuple[Any, ...] | None:
    """Where a name that the user gave lies in a row: a folded name, then any steps into the field.

    Following a pattern shortens the names, so `runs.*.model` is found as `model`.
    """
    steps = name.split(".")
    ways = [[name], steps]
    if source.response or source.part:
        steps = [re.sub(r"\*[ _-]?", "", step).strip(" _-()") for step in steps]
        steps = list(filter(None, steps))
        ways += [steps[at:] for at in range(len(steps))]
    paths = [(fold(field), *map(_position_or_key, rest)) for field, *rest in ways]
    for path in paths:
        is_field = len(path) == 1 and source.has(*path)
        if is_field or any(cell is not None for cell in source.cells(*path)):
            return path
    # A later JSON record may have a field that the first ones lack, as when few are labelled.
    for path in paths if source.kind == "json" else ():
        if any(row.get(*path) is not None for row in source.readable_rows()):
            return path
    return None


def _position_or_key(step: str) -> Any:
    return int(step) if step.isdecimal() and len(step) < 9 else step
