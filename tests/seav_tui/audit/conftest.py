"""Fixtures that run a command and give its JSON."""

import json

import pytest


@pytest.fixture
def report(seav):
    def run(*options):
        result = seav("report", "--json", *options)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture
def printed(seav):
    def run(*words):
        result = seav(*words, "--json")
        assert result.exit_code in (0, 5), result.output
        return json.loads(result.stdout)

    return run
