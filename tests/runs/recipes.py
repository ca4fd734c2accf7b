import json
from pathlib import Path

STEPS = 3
CALLS = STEPS + 3
SEARCHES = STEPS + 1


def recipe(number, **fields):
    return {
        "id": f"soup-{number}",
        "intent": f"How do I cook soup number {number}?",
        "response": f"1. Chop {number} onions.\n2. Fry the {number} onions.\n"
        f"3. Add {number} cups of stock.",
        "claimed": "success",
        **fields,
    }


def write_recipes(count, name="soups.jsonl", **fields):
    Path(name).write_text("".join(json.dumps(recipe(n, **fields)) + "\n" for n in range(count)))
    return name


def self_hosted(server, evidence="tavily"):
    return ("--judge", "openai:m", "--base-url", server.openai_url, "--evidence", evidence)
