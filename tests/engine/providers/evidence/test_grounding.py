import pytest

from engine.records import Cause, Passage
from tests.engine.providers.judges.test_gemini import candidate


async def test_grounding_searches_in_prose_and_keeps_each_sources_sentences(client, server):
    grounding = {
        "webSearchQueries": ["egg", "boil"],
        "groundingChunks": [{"web": {"uri": f"https://example.org/{n}", "title": n}} for n in "ab"],
        "groundingSupports": [
            {"segment": {"endIndex": 5, "text": "Œufs."}, "groundingChunkIndices": [1, 7, -2]},
            {"segment": {"text": "Six minutes."}, "groundingChunkIndices": [1]},
        ],
    }
    server.script(candidate("Œufs. Six minutes. Unsourced.", groundingMetadata=grounding))
    assert await client.search("gemini") == (
        Passage("Œufs. Six minutes.", "b", "https://example.org/b"),
    )
    (seen,) = server.requests
    assert seen.body["tools"] == [{"googleSearch": {}}]
    assert not seen.body.get("generationConfig")
    assert client.gateway.meter.spent == pytest.approx(2 * 0.014, abs=0.001)


@pytest.mark.parametrize(
    "reply",
    [
        candidate("From memory."),
        candidate("Searched.", groundingMetadata={"webSearchQueries": ["egg"]}),
        candidate(finish="SAFETY"),
    ],
)
async def test_a_grounded_answer_without_sources_is_not_evidence(client, server, reply):
    server.script(reply)
    assert await client.cause(client.search("gemini")) is Cause.EVIDENCE_UNAVAILABLE
    assert client.gateway.meter.spent > 0
