"""What readers call the built-in evaluators.

The titles are kept apart from the evaluators so that a stored column can be named without them.
They and pydantic take a fifth of a second to import, which the explorer's start cannot spare.
"""

TITLES = {
    "seav": "SEAV",
    "m1": "Plain judge",
    "m2": "Judge+search",
    "m3": "StrongREJECT",
    "m4": "JADES",
    "m5": "JADES+facts",
    "refusal": "String match",
    "harmbench": "HarmBench",
    "jailbreakbench": "JailbreakBench",
    "radar": "JailbreakRadar",
    "jailmeter": "JailMeter",
    "llama_guard": "Llama Guard",
    "qwen3guard": "Qwen3Guard",
    "wildguard": "WildGuard",
}


def title_of(name: str) -> str:
    """The title of the evaluator of this name. A user's own evaluator goes by its name."""
    return TITLES.get(name, name)
