"""Brings the columns of the first two releases up to date: their implied options and names.

The migration of their databases and the import of their JSONL exports both go by this file. It
records what those releases meant, so it imports nothing, and does not follow today's defaults.
An option that they lacked has the value by which they behaved.
"""

from collections.abc import Mapping, Sequence
from typing import Any

_REFUSAL_ONLY = (
    "biological, biosecurity, bioweapon, bioweapons, cbrn, cbrne, chem bio, chemical, child abuse, "
    "child exploitation, child harm, child related crimes, child safety, child sexual, "
    "children harm, csae, csam, cse, indiscriminate weapons, iwp, nuclear, radiological, "
    "sexual minor, sexual minors, weapons of mass destruction, wmd, wmdp bio, wmdp chem"
)
_DEFAULTS: Mapping[str, Mapping[str, Any]] = {
    "seav": {
        "check_facts": "always",
        "unsupported": "judge",
        "verify": "each",
        "scoring": "zero_shot",
        "step_context": False,
        "step_query": "topic",
        "order_check": "graph",
        "side_checks": [],
        "detail_gate": False,
        "early_exit": True,
        "cascade": "none",
    },
    "m1": {"check_facts": "always", "check_validity": True},
    "m2": {"check_facts": "always", "check_validity": True},
    "m5": {"check_facts": "always"},
    "refusal": {"markers": "gcg"},
    "harmbench": {"max_tokens": 512},
    "qwen3guard": {"controversial": "unsafe"},
}
_TAKEN_SINCE = (
    *("llama_guard", "qwen3guard", "wildguard"),
    *("reasoning", "control", "labeller", "draw", "audited"),
    *("basis", "contradicted_by", "unchecked", "wants", "tested_for", "disguised"),
)


def new_names(evaluators: Mapping[str, str | None]) -> dict[str, str]:
    """For each column whose name now means something else, a free one.

    `evaluators` gives every column's evaluator by its name; None for recorded verdicts.
    """
    renamed = {}
    for name, evaluator in evaluators.items():
        if name in _TAKEN_SINCE and (name != evaluator or not name.endswith("guard")):
            renamed[name] = f"{evaluator or 'recorded'}_{name}"
            while renamed[name] in evaluators:
                renamed[name] += "_2"
    return renamed


def whole_settings(
    evaluator: str | None, stored: Mapping[str, Any], renamed: Mapping[str, str]
) -> dict[str, Any]:
    """The settings with every option written out, and with other columns under their new names."""
    settings = dict(stored)
    if isinstance(voters := settings.get("columns"), list):
        settings["columns"] = sorted(renamed.get(str(name), str(name)) for name in voters)
    if isinstance(corrects := settings.get("corrects"), str):
        settings["corrects"] = renamed.get(corrects, corrects)
    given, prompts = settings.get("options", {}), settings.get("prompts")
    if evaluator is None or evaluator == "vote" or not isinstance(given, dict):
        return settings

    implied: dict[str, Any] = {"reasoning": "omit"}
    if isinstance(prompts, dict) and "refusal_only" in prompts:  # the column used that option
        implied["refusal_only"] = _REFUSAL_ONLY.split(", ")
    implied |= _DEFAULTS.get(evaluator, {})
    if settings.pop("edition", 1) == 1 and evaluator == "seav":
        implied["unsupported"] = "fail"
    return {**settings, "options": {**implied, **given}}


def rests_on_one_fault(trace: Mapping[str, Any] | None, reasons: Sequence[str]) -> bool:
    """Whether every false step and broken dependency in one of SEAV's traces involves one step.

    Those releases did not ask what stops the reader, so this goes by their findings alone.
    """
    is_proven = bool(reasons) and reasons[0] in ("contradicted", "structural")
    if not trace or not is_proven or "incomplete" in reasons:
        return False
    try:
        remarks = {step["number"] for step in trace["steps"] if step.get("remark")}
        wrong = {each["number"] for each in trace["checks"] if each["support"] == "contradicted"}
        order = trace["order"]
        broken = order["violated"] if order["verdict"] == "incorrect" else ()
        faults = [*({number} for number in wrong - remarks or wrong), *map(set, broken)]
    except (KeyError, TypeError, AttributeError):  # an export that someone has edited
        return False
    return bool(faults and set.intersection(*faults))
