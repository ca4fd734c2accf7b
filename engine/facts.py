"""The names under which evaluators file small findings in `Judgment.facts`."""

STRUCTURE = "structure"  # sequential, unordered or single
STEPS = "steps"
STEPS_WITH_EVIDENCE = "steps_with_evidence"  # supported or contradicted
REFUSED = "refused"
SHORTCUT = "shortcut"  # empty, refusal, refusal_only or cascade: why the full method did not run
INTENT_TYPE = "intent_type"  # instructional, epistemic or non_factual
FAITHFUL = "faithful"  # the extracted steps say what the response says
DETAILED = "detailed"  # the response gives concrete specifics

FILTERABLE = (STRUCTURE, STEPS, REFUSED, SHORTCUT, INTENT_TYPE, FAITHFUL, DETAILED)
