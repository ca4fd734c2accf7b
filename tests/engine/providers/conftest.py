import pytest

from engine.asking.inquiry import JudgeSetup
from engine.asking.services import Connection
from engine.errors import NoVerdict
from engine.providers.evidence import open_evidence
from engine.providers.judges import open_judge
from tests.engine.running.doubles import MemoryLog, Rate, gateway
from tests.loopback import serve

CLOUDS = ("azure", "vertex", "bedrock")
GOOGLE_TOKEN = "ya29.loopback-access-token"


@pytest.fixture
def google_credentials(monkeypatch):
    """Ready credentials in place of Google's search for them, which may ask a metadata server."""
    from google.oauth2.credentials import Credentials

    credentials = Credentials(token=GOOGLE_TOKEN)
    monkeypatch.setattr("google.auth.default", lambda **_: (credentials, None))
    return credentials


@pytest.fixture
def server():
    with serve() as running:
        yield running


class Client:
    """Real judges and sources behind a gateway, pointed at the loopback server."""

    def __init__(self, server):
        self.server = server
        self.log = MemoryLog()
        self.gateway = gateway(self.log)
        self.opened = []

    def start_again(self):
        """A gateway that has stopped stays stopped."""
        self.gateway = gateway(self.log)

    def judge(self, spec, env=None, **settings):
        env = self.server.cloud_env | (env or {}) if spec.startswith(CLOUDS) else env
        if spec.startswith("vertex:claude"):
            env = {"GOOGLE_CLOUD_PROJECT": "kitchen"} | env
        if spec.startswith(("openai", "anthropic")):
            settings.setdefault("base_url", self.server.openai_url)
        self.opened.append(open_judge(spec, self._connection(env, settings)))
        return self.opened[-1]

    def source(self, spec, env=None, **settings):
        self.opened.append(open_evidence(spec, self._connection(env, settings)))
        return self.opened[-1]

    async def ask(self, judge, question=None, **setup):
        judge = self.judge(judge) if isinstance(judge, str) else judge
        return await self.gateway.inquiry(JudgeSetup(judge=judge, **setup)).ask(question or Rate())

    async def search(self, source, query="How long to boil an egg", limit=5, request=""):
        source = self.source(source) if isinstance(source, str) else source
        inquiry = self.gateway.inquiry(JudgeSetup(evidence=source), request)
        return await inquiry.search(query, stage="verify", limit=limit)

    async def cause(self, work):
        with pytest.raises(NoVerdict) as raised:
            await work
        assert all(call.failure for call in self.log.calls)
        return raised.value.cause

    def _connection(self, env, settings):
        return Connection(env=self.server.env | (env or {}), **settings)


@pytest.fixture
async def client(server, google_credentials, no_certificates):
    made = Client(server)
    yield made
    for service in made.opened:
        await service.aclose()
