from tests.engine.importers.conftest import load, memory  # noqa: F401
