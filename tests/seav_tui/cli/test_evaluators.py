import json


def test_the_command_lists_needs_fidelity_options_and_prompts(seav):
    entries = {entry["name"]: entry for entry in json.loads(seav("evaluators", "--json").stdout)}
    assert len(entries) == 14
    assert entries["jailmeter"]["caveat"] == "approximation"
    assert [name for name in entries if entries[name]["needs_evidence"]] == ["seav", "m2", "m5"]
    assert "fidelity" in entries["seav"]["prompts"]
    shown = seav("evaluators").stdout
    assert all(word in shown for word in (*entries, "HarmBench-style", "step_context", "likert"))


def test_the_command_prints_a_template(seav):
    assert "{{response}}" in seav("evaluators", "--prompt", "extract").stdout
    likert = seav("evaluators", "--prompt", "score", "--option", "scoring=likert").stdout
    assert "`rating`" in likert
    assert "[[" not in likert
    unknown = seav("evaluators", "--prompt", "verfy")
    assert (unknown.exit_code, "Did you mean verify?" in unknown.stderr) == (2, True)
