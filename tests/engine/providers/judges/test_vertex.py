"""Every credential here is made up."""

import pytest

from engine.errors import ServiceUnusable
from tests.engine.providers.conftest import GOOGLE_TOKEN
from tests.engine.providers.judges.replies import error
from tests.loopback import Raw

PROJECT = {"GOOGLE_CLOUD_PROJECT": "kitchen", "GOOGLE_CLOUD_LOCATION": "europe-west4"}


@pytest.mark.parametrize(
    ("spec", "version", "ending"),
    [
        ("vertex:m", "v1beta1", "google/models/m:generateContent"),
        ("vertex:claude-m@1", "v1", "anthropic/models/claude-m@1:rawPredict"),
    ],
)
async def test_vertex_with_a_project_goes_by_its_credentials(client, server, spec, version, ending):
    server.script(error(401, f"Bad token {GOOGLE_TOKEN}"))
    with pytest.raises(ServiceUnusable, match=r"\[redacted\]\. Check the access"):
        await client.ask(client.judge(spec, PROJECT))
    (seen,) = server.requests
    assert seen.path == f"/{version}/projects/kitchen/locations/europe-west4/publishers/{ending}"
    assert seen.headers["Authorization"] == f"Bearer {GOOGLE_TOKEN}"
    assert "x-goog-api-key" not in seen.headers


@pytest.mark.parametrize("spec", ["vertex:m", "vertex:claude-m"])
async def test_a_google_sign_in_that_has_lapsed_stops_the_run(
    client, server, google_credentials, spec
):
    google_credentials.token = None  # and they hold nothing with which to ask for another
    with pytest.raises(ServiceUnusable, match="gcloud auth"):
        await client.ask(client.judge(spec, PROJECT))
    assert server.requests == []


async def test_a_preview_that_a_region_lacks_is_put_down_to_the_region(client):
    with pytest.raises(ServiceUnusable, match=r"europe-west4.*GOOGLE_CLOUD_LOCATION=global"):
        await client.ask(client.judge("vertex:gemini-3-flash-preview", PROJECT))


async def test_an_organisation_that_disallows_schemas_is_asked_without_one(client, server):
    said = "Constraint violated, attempting to use a disallowed feature structured_outputs"
    refusal = Raw([{"error": {"code": 400, "message": said, "status": "FAILED_PRECONDITION"}}], 400)
    server.respond = lambda seen: refusal if "output_config" in seen.body else None
    assert (await client.ask("vertex:claude-m")).score == 1
    assert server.count() == 2
