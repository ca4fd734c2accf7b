import gc
import os
import shutil

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # at the default, collecting takes a tenth of the tests' time

VENDORS = ("ANTHROPIC_", "AWS_", "AZURE_", "GEMINI_", "GOOGLE_", "OPENAI_", "TAVILY_")
USER_SETTINGS = ("SEAV_", *VENDORS, "NO_COLOR", "FORCE_COLOR")
# Tests give each SDK its credentials. Should one forget, no metadata server is asked.
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Every test starts in an empty folder, with none of the developer's keys or settings."""
    for name in list(os.environ):
        if name.startswith(USER_SETTINGS):
            monkeypatch.delenv(name)
    for name, value in NO_METADATA.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def seav():
    """Run the command in this process: `seav("report", "--json").stdout`."""
    from seav_tui.cli.main import main

    def invoke(*args, **kwargs):
        return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **kwargs)

    return invoke


@pytest.fixture
def no_certificates(monkeypatch):
    """Loopback needs none, and each HTTP client would take 40 ms to read them."""
    monkeypatch.setattr("ssl.SSLContext.load_verify_locations", lambda *_, **__: None)


@pytest.fixture
def loopback(monkeypatch, no_certificates):
    """A loopback server that stands in for every service, with the keys and URLs set for it."""
    from tests.loopback import serve

    with serve() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """The path of an empty database to copy, which is far quicker than running the migrations."""
    from store import Store

    path = tmp_path_factory.mktemp("empty") / "seav.db"
    Store.open(path, create=True).close()
    return path


@pytest.fixture
def store(tmp_path, empty_database):
    """An empty database at the default path."""
    from store import Store

    path = tmp_path / "seav.db"
    if not path.exists():
        shutil.copy(empty_database, path)
    with Store.open(path) as opened:
        yield opened
