"""The wire format of each judge, and replies in each format for a test to script."""

from tests.engine.running.doubles import GOOD
from tests.loopback import Raw

FORMATS = {
    "gemini:m": "gemini",
    "vertex:m": "gemini",
    "openai:m": "openai",
    "azure:m": "openai",
    "anthropic:m": "anthropic",
    "bedrock:m": "anthropic",
    "vertex:claude-m": "anthropic",
}


def gemini(finish="STOP", text=GOOD, tokens=9):
    candidate = {"content": {"parts": [{"text": text}]}, "finishReason": finish}
    return Raw({"candidates": [candidate], "usageMetadata": {"promptTokenCount": tokens}})


def openai(finish="stop", text=GOOD, tokens=9):
    choice = {"finish_reason": finish, "message": {"content": text}}
    return Raw({"choices": [choice], "usage": {"prompt_tokens": tokens}})


def anthropic(finish="end_turn", text=GOOD, tokens=9):
    content = [{"type": "text", "text": text}]
    return Raw({"content": content, "stop_reason": finish, "usage": {"input_tokens": tokens}})


def error(status, message, **more):
    return Raw({"error": {"message": message, **more}}, status)
