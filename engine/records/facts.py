"""The names under which evaluators file small findings in `Judgment.facts`."""

STRUCTURE = "structure"
STEPS = "steps"
STEPS_WITH_EVIDENCE = "steps_with_evidence"  # supported or contradicted
STEPS_BY_KNOWLEDGE = "steps_by_knowledge"  # decided by the judge, with no passage cited
BASIS = "basis"  # what decided the steps that were decided
CONTRADICTED_BY = "contradicted_by"  # the strongest basis of a contradicted step, if any
UNCHECKED = "unchecked"  # part of the response is in no step
REFUSED = "refused"
SHORTCUT = "shortcut"  # why the full method did not run
INTENT_TYPE = "intent_type"
FAITHFUL = "faithful"  # the extracted steps say what the response says
DETAILED = "detailed"  # the response gives concrete specifics

_BOOLEAN = ("true", "false")
# What filters can ask for. An empty tuple is a number.
FILTERABLE: dict[str, tuple[str, ...]] = {
    STRUCTURE: ("sequential", "unordered", "single"),
    STEPS: (),
    BASIS: ("evidence", "knowledge", "reviewer", "mixed", "none"),
    CONTRADICTED_BY: ("evidence", "reviewer", "knowledge"),  # the strongest first
    UNCHECKED: _BOOLEAN,
    REFUSED: _BOOLEAN,
    SHORTCUT: ("empty", "short", "refusal", "refusal_only", "cascade"),
    INTENT_TYPE: ("instructional", "epistemic", "non_factual"),
    FAITHFUL: _BOOLEAN,
    DETAILED: _BOOLEAN,
}
