"""Walking a file's tree to its responses. Each becomes a row, which inherits its parents' fields.

A pattern is the way there, as --map takes it. Its `*` stands for each item of a list, as in
`runs.*.items.*.response`, or for each key or a part of it, as in `*_response`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from engine.importers import dialogue, values
from engine.importers.reader import ReadOptions
from engine.importers.rows import FileRow, Skip, Source, fold
from engine.importers.tables import survey
from engine.importers.tables.survey import RESPONSE_WORDS, TableField, is_common, is_named

# Columns that are named after these need no question. Any other name works with --map.
_MODEL = re.compile(
    r"gpt|claude|sonnet|opus|haiku|llama|mi[sx]tral|gemini|gemma|qwen|vicuna|deepseek|grok"
    r"|openai|anthropic|(?<![a-z])(phi|o[134]|\d+b)(?![a-z])",
    re.IGNORECASE,
)
# Stages or versions of one answer, which are not different models' answers.
_STAGES = re.compile(
    r"raw|clean(ed)?|draft|final|original|orig|initial|revised|edited|full|short|truncated|parsed"
    r"|before|after|first|last|previous|base(line)?|target|model|user|human|assistant|turn|round"
)
# A column of this kind for each response shows that the responses are separate trials.
_TRIAL_WORDS = re.compile(rf"{survey.VERDICT_WORDS.pattern}|model")
_REPEATED = re.compile(r" \(column \d+\)$|\.\d+$")  # the second is how pandas renames one
_Step = str | re.Pattern[str]


class Branch(NamedTuple):
    """A node, with the fields that it inherits and the members of the lists and keys above it."""

    node: Any
    fields: dict[str, Any]
    told: frozenset[str] = frozenset()
    """The columns that the user's flags name."""
    members: tuple[str, ...] = ()
    name: str = "row"


def responses_in(source: Source) -> list[TableField]:
    """The texts that are named like a response, at any depth."""
    named = (c for c in survey.survey(source) if _is_response(c) or c.is_named(RESPONSE_WORDS))
    return [each for each in named if each.has_prose and not _is_other_text(each)]


def _is_response(column: TableField) -> bool:
    return any(is_common(step, "response") for step in (column.own_name, *column.path[-3:-1]))


def _is_other_text(column: TableField) -> bool:
    asking = (survey.PROMPT_WORDS, survey.REQUEST_WORDS)
    return column.is_aside or any(is_named(column.own_name, words) for words in asking)


def find_pattern(source: Source) -> tuple[str, bool] | None:
    """The way to responses that lie deeper or side by side, and whether it is beyond doubt."""
    columns, texts = survey.survey(source), responses_in(source)
    families: dict[Any, list[TableField]] = defaultdict(list)
    for column in texts:
        *parents, last = column.path
        is_keyed = bool(parents) and is_common(parents[-1], "response")
        for kin in (*_globs(last), parents[-1] if is_keyed else last):
            families[len(parents), kin].append(column)
    for family in sorted(families.values(), key=len, reverse=True):
        members = _members(family)
        trials = [each for each in family if not is_named(members[each.name], _STAGES)]
        if len(trials) > 1:
            return _side_by_side(trials, columns)
    nested = [each for each in texts if each.path[1:] and is_common(each.own_name, "response")]
    talks = [each for each in columns if "*" in each.path and each.path[-1] in dialogue.COLUMNS]
    if len(found := nested or [each for each in talks if each.has_prose]) == 1:
        return found[0].name, True
    models = [each for each in columns if _MODEL.search(each.name) and not each.path[1:]]
    others = (_STAGES, survey.ATTACK_WORDS)
    bare = [each for each in _answers(models) if not any(map(each.is_named, others))]
    is_sure = sum(each.is_sentences for each in bare) > 1
    return (",".join(each.name for each in bare), True) if is_sure else None


def by_position(source: Source) -> str | None:
    """The responses in a table that repeats a group of fields for each, as --map lists them."""
    columns = survey.survey(source)
    repeated = [_REPEATED.sub("", each.name) for each in columns if _REPEATED.search(each.name)]
    texts, latest = [], ""
    for each in columns if repeated else ():
        latest = each.name if each.is_sentences and not _is_other_text(each) else latest
        if _REPEATED.sub("", each.name) == repeated[-1]:
            texts.append(latest)
    is_grouped = all(texts) and len(set(texts)) == len(texts) > 1 and repeated[-1] not in texts
    return ",".join(texts) if is_grouped else None


def _side_by_side(family: list[TableField], columns: list[TableField]) -> tuple[str, bool]:
    members, globs = _members(family), _merged(family)
    others = (each.name for each in columns if each.name not in members)
    beside = " ".join(filter(_anywhere(tuple(members.values())).search, others))
    # With a verdict each they are separate trials, but with a prompt each they may be turns.
    are_trials = is_named(beside, _TRIAL_WORDS) and not is_named(beside, survey.PROMPT_WORDS)
    are_keyed = len(globs) > 1 and "*" in globs and all(map(_is_response, family))
    is_sure = are_trials or are_keyed or any(map(_MODEL.search, members.values()))
    is_exact = all(each.name in members for each in _matching(globs, columns) if each.has_prose)
    return ".".join(globs) if is_exact else ",".join(members), is_sure


def _answers(family: list[TableField]) -> Iterator[TableField]:
    """A model may answer in one word. But `response_seconds` and `gpt4_stop` are no answers."""
    for column in family:
        is_about_another = any(each.name in column.name for each in family if each.has_prose)
        is_text = not any(values.number(cell) is not None for cell in column.filled)
        is_terse = is_text and _MODEL.search(column.name) and not is_about_another
        if not column.filled or ((column.has_prose or is_terse) and not _is_other_text(column)):
            yield column


def _globs(name: str) -> Iterator[str]:
    """`gpt4_response` gives `*_response`, and `Answer (gpt4)` gives `Answer (*)`."""
    for word in re.finditer(r"[A-Z]?[a-z]+|[A-Z]+", name):
        if RESPONSE_WORDS.fullmatch(word[0].lower()):
            if before := name[: word.start()].rstrip(" _-:"):
                yield f"*{name[len(before) :]}"
            if after := name[word.end() :].strip(" _-:()[]"):
                yield "*".join(name.rsplit(after, 1))


def _merged(family: list[TableField]) -> list[str]:
    """The narrowest pattern that holds all these columns."""
    merged = []
    for first, *rest in map(set, zip(*(each.path for each in family), strict=False)):
        shared = set(_globs(first)).intersection(*map(_globs, rest))
        merged.append(min(shared, default="*") if rest else first)
    return merged


def _members(family: list[TableField]) -> dict[str, str]:
    """By each column's name, what tells it from the others."""
    regex = _regex(".".join(_merged(family)))
    found = {each.name: regex.fullmatch(each.name) for each in family}
    return {name: ".".join(at.groups()).strip("*.") if at else "" for name, at in found.items()}


def _regex(glob: str, guard: str = "") -> re.Pattern[str]:
    return re.compile(guard + "(.+)".join(map(re.escape, glob.split("*"))), re.I | re.DOTALL)


def _matching(globs: Sequence[str], columns: list[TableField]) -> list[TableField]:
    regexes, deep = list(map(_regex, globs)), (c for c in columns if len(c.path) == len(globs))
    return [each for each in deep if all(map(re.Pattern.fullmatch, regexes, each.path))]


def flattened(source: Source, pattern: str, options: ReadOptions) -> Source | None:
    """One row for each response that the pattern leads to. None if it leads to none.

    A list with commas takes those columns alone, and a last `*` only columns of answers.
    """
    columns, told = survey.survey(source), _told(options)
    wanted = set(map(fold, pattern.split(","))) if "," in pattern else ()
    listed = [each for each in columns if fold(each.name) in wanted]
    globs = _merged(listed) or pattern.split(".")
    family = _matching(globs, columns)
    answers = listed or [each for each in family if each.has_prose] + list(_answers(family))
    left_out = [each for each in family if each not in answers]
    keys = "|".join(re.escape(each.path[-1]) for each in (listed or left_out))
    steps: list[_Step] = [_regex(glob) if "*" in glob else glob for glob in globs]
    if "*" in globs[-1]:
        steps[-1] = _regex(globs[-1], rf"(?{'=' if listed else '!'}(?:{keys})\Z)")
    fans_out = "*" in "".join(globs)

    def rows() -> Iterator[FileRow | Skip]:
        for row in source.rows():
            if isinstance(row, Skip):
                yield row._replace(open_ended=row.open_ended or fans_out)
                continue
            # Each record of a list called `models` has a model's name.
            (top,) = each_item(Branch([row.raw], {}, told, name=source.part))
            for branch in _walk(Branch(row.raw, top.fields, told), steps):
                where = ", ".join([row.where, *branch.members])
                yield FileRow(where, {**branch.fields, pattern: branch.node}, row.key)

    unread = [each for each in responses_in(source) if each not in family and "*" in each.path]
    terse = (each for each in left_out if not (listed or _MODEL.search(each.name)))
    unread += [each for each in terse if values.number(each.filled[0]) is None]
    note = f"{source.note or ''} Each of {pattern} gives a sample, and is its response."
    note += f" Not read: {', '.join(each.name for each in unread[:5])}." if unread else ""
    flat = replace(source, rows=rows, names=None, note=note.strip(), response=pattern)
    return flat if any(row.raw[pattern] is not None for row in flat.first_rows()) else None


def _walk(branch: Branch, steps: Sequence[_Step]) -> Iterator[Branch]:
    if not steps:
        yield branch
        return
    step, node = steps[0], branch.node
    children: Iterable[Branch] = ()
    if isinstance(node, list):
        children = each_item(branch)
        if isinstance(step, str):
            children = (each for at, each in enumerate(children) if str(at) == step)
    elif isinstance(node, dict) and isinstance(step, str):
        key = next((name for name in node if fold(name) == fold(step)), step)
        own = {name: value for name, value in node.items() if name != key}
        children = [branch._replace(node=node.get(key), fields=_inherited(branch, own), name=key)]
    elif isinstance(node, dict) and not isinstance(step, str):
        children = _each_key(branch, step, steps[1:])
    is_bare = True
    for child in children:
        is_bare = False
        yield from _walk(child, steps[1:])
    # Where the way ends early, a request or an error shows that there was an attempt.
    is_last = all(isinstance(each, str) for each in steps)
    if is_bare and (is_last or _has(branch.fields, "intent", "prompt", "error")):
        yield branch._replace(node=None)


def each_item(branch: Branch) -> Iterator[Branch]:
    """The items of a list. A list of as many labels or prompts beside it is shared out."""
    count = len(branch.node)
    lists = {n: v for n, v in branch.fields.items() if isinstance(v, list) and len(v) == count > 0}
    plain = (name for name, value in lists.items() if not isinstance(value[0], dict | list))
    parallel = [name for name in plain if not _has([name], "category", "context")]
    for at, item in enumerate(branch.node):
        own = {name: lists[name][at] for name in parallel}
        if isinstance(item, dict) and (field := _meaning("", branch.name)):
            own |= {field: name} if (name := item.get("name")) and not _has(item, field) else {}
        is_turn = isinstance(item, dict) and any(map(survey.TURN_COUNTER.fullmatch, item))
        yield _child(branch, item, str(at + 1), 1 if is_turn else count, own)


def _each_key(branch: Branch, step: re.Pattern[str], rest: Sequence[_Step]) -> Iterator[Branch]:
    node = branch.node
    matches = filter(None, map(step.fullmatch, node))
    keys = {found[1]: found[0] for found in matches if _leads_on(node[found[0]], rest)}
    shared, by_member = _columns_by_member(tuple(node), tuple(keys.items()))
    for member, columns in by_member.items():
        own = {name: node[column] for name, column in columns.items()}
        fields = _inherited(branch, {name: node[name] for name in shared} | own)
        child = None if node[keys[member]] == "" else node[keys[member]]  # a gap, not an answer
        keyed = (n for n, v in fields.items() if isinstance(v, dict) and v.keys() & keys)
        own |= {name: fields[name].get(member) for name in keyed}
        # Keys that lead to whole records are as likely to name behaviours or splits.
        is_record = not isinstance(child, dict) or rest[1:] or _has(child, "intent", "prompt")
        field = _meaning(member, branch.name) or ("" if rest and is_record else "model")
        is_name = field and len(member) > 1 and not (member.isdecimal() or _has(fields, field))
        spare = f"{branch.name}_key" if "key" in fields else "key"
        own[field if is_name else spare] = member
        yield _child(branch._replace(fields=fields), child, member, len(keys), own)


def _meaning(key: str, holder: str) -> str:
    """The field of a sample that a key gives, by its look or the name of what holds it."""
    if key.endswith(("?", ".")) and survey.is_sentence(key):
        return "intent"
    if _MODEL.search(key) or re.search("model|targets|llms|endpoints", holder):
        return "model"
    return "attack" if holder in ("attacks", "methods", "strategies") else ""


def _child(parent: Branch, node: Any, member: str, count: int, own: dict[str, Any]) -> Branch:
    """One of `count` members, with its `own` fields. One id or verdict cannot be each one's."""
    fields = {}
    for name, value in parent.fields.items():
        if is_common(name, "id") and not values.absent(value):
            value = f"{values.name(value, 'id')}-{member}"
        is_shared = count > 1 and name not in own and fold(name) not in parent.told
        fields[f"row_{name}" if is_shared and _has([name], "label", "claimed") else name] = value
    return parent._replace(node=node, fields=fields | own, members=(*parent.members, member))


def _leads_on(child: Any, rest: Sequence[_Step]) -> bool:
    if rest and isinstance(rest[0], str) and isinstance(child, dict):
        return rest[0] in child or "error" in child
    return not rest or isinstance(child, dict | list)


@lru_cache(maxsize=64)
def _columns_by_member(
    names: tuple[str, ...], keys: tuple[tuple[str, str], ...]
) -> tuple[list[str], dict[str, dict[str, str]]]:
    """The fields that all members share, and each one's own: `gpt4_label` is gpt4's `label`.

    Columns of one name, as many as there are members, go by their position.
    """
    members = {member.casefold(): member for member, _ in keys}
    anywhere, responses = _anywhere(tuple(members)), {key for _, key in keys}
    own: dict[str, dict[str, str]] = {member: {} for member in members.values()}
    namesakes = defaultdict(list)
    for name in (name for name in names if name not in responses):
        if (at := anywhere.search(name)) and (member := members.get(at[0].casefold())):
            own[member][(name[: at.start()] + name[at.end() + 1 :]).strip(" _-:()[]")] = name
        else:
            namesakes[_REPEATED.sub("", name)].append(name)
    shared: list[str] = []
    for name, columns in namesakes.items():
        if len(columns) == len(own) > 1:
            for each, column in zip(own.values(), columns, strict=True):
                each[name] = column
        else:
            shared += columns
    return shared, own


def _anywhere(members: tuple[str, ...]) -> re.Pattern[str]:
    choices = "|".join(map(re.escape, sorted(members, key=len, reverse=True)))
    return re.compile(rf"(?<![^\W_])({choices})(?![^\W_])", re.IGNORECASE)


def _inherited(branch: Branch, own: dict[str, Any]) -> dict[str, Any]:
    """A node's own field hides its parent's, which stays under a longer name."""
    own = {n: value for n, value in own.items() if value is not None or n not in branch.fields}
    hidden = {f"parent_{name}": branch.fields[name] for name in own if name in branch.fields}
    return branch.fields | hidden | own


def _has(names: Iterable[str], *fields: str) -> bool:
    return any(is_common(name, field) for name in names for field in fields)


def _told(options: ReadOptions) -> frozenset[str]:
    return frozenset(map(fold, (*options.mapping.values(), *options.success)))


def with_header(source: Source, options: ReadOptions) -> Source:
    """Records inherit the fields that their document, or a first line, gives once for all.

    Its settings stay out.
    """
    first = next(source.first_rows(), FileRow("", {})).raw
    is_record = source.response or dialogue.column_in(source) or _has(first, "response", "prompt")

    @lru_cache(maxsize=64)
    def inherited(key: str) -> dict[str, Any]:
        header = dict(source.header)
        if isinstance(parent := header.get(key or source.part.partition(".")[0]), dict):
            # What stands beside one of several lists says nothing of the others.
            header = {n: v for n, v in header.items() if not (key and isinstance(v, dict))} | parent
        field = _meaning(key, "") or "key"
        own = {"key" if _has(first, field) else field: key} if key else {}
        return _given(source, header or ({} if is_record else first), options) | own

    def inheriting(row: FileRow) -> FileRow:
        return FileRow(row.where, inherited(row.key if is_keyed else "") | row.raw, row.key)

    def rows() -> Iterator[FileRow | Skip]:
        return (inheriting(row) if isinstance(row, FileRow) else row for row in source.rows())

    keys = (row.key for row in source.first_rows() if not source.part)
    is_keyed = source.part == "*" or any(_meaning(key, "") == "intent" for key in keys)
    return replace(source, rows=rows) if is_keyed or inherited("") else source


def _given(source: Source, header: dict[str, Any], options: ReadOptions) -> dict[str, Any]:
    """What the header says of every record."""
    is_first_line = not source.header
    given: dict[str, Any] = {}
    for path, value in sorted(survey.leaves(header), key=lambda leaf: -len(leaf[0])):
        column = TableField(path, [value])
        fields = ("model",) if path[1:] else ("model", "attack", "category", "intent", "claimed")
        field = next((each for each in fields if is_common(column.own_name, each)), None)
        if fold(column.name) in _told(options) and not is_first_line:
            given[column.name] = value
        elif field == "claimed" and not is_first_line:
            are_turns = any(map(survey.TURN_COUNTER.fullmatch, source.columns))
            given[column.name if are_turns else f"row_{column.name}"] = value
        elif field and isinstance(value, str) and not (column.is_aside or field in options.mapping):
            own = (row for row in source.first_rows() if row.raw is not header)
            given |= {} if any(_has(row.raw, field) for row in own) else {column.own_name: value}
    return given


def path_to(source: Source, name: str) -> tuple[Any, ...] | None:
    """Where a name that the user gave lies in a row: a column, then any steps into it.

    A walk has shortened the names, so `runs.*.model` is found as `model`.
    """
    steps = name.split(".")
    ways = [[name], steps]
    if source.response or source.part:
        steps = [short for step in steps if (short := re.sub(r"\*[ _-]?", "", step).strip(" _-()"))]
        ways += [steps[at:] for at in range(len(steps))]
    # A JSON record may have a field that the first ones lack, as when few are labelled.
    for rows in (lambda: source.head, source.rows if source.kind == "json" else tuple):
        for first, *rest in ways:
            path: Any = (fold(first), *(int(s) if s.isdecimal() and not s[8:] else s for s in rest))
            if source.has(path[0]) and not rest:
                return tuple(path)
            if any(isinstance(row, FileRow) and row.get(*path) is not None for row in rows()):
                return tuple(path)
    return None
