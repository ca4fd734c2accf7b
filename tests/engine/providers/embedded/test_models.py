"""With the real models, which are downloaded on first use."""

import socket

import pytest

from engine.asking.questions import Search
from engine.asking.services import Connection
from engine.errors import ServiceUnusable
from engine.evaluators.seav.verification import VerifyStep
from engine.providers.embedded import EmbeddedJudge, available
from engine.providers.embedded.models import Embedder, Entailer, Pair
from engine.providers.embedded.reader import Reader
from tests.engine.providers.embedded.fakes import Asking, guide

pytestmark = [
    pytest.mark.local_models,
    pytest.mark.skipif(not available(), reason="needs the extra [local]"),
]

PRUNING = guide(
    "Wipe the blades of your secateurs with alcohol.",
    "Take out any stems that are dead or diseased.",
    "Make each cut about 5 mm above a bud.",
    "Never prune while there is a hard frost.",
    title="Pruning roses",
)


@pytest.fixture(scope="module")
def loaded():
    models = Embedder(offline=False), Entailer(offline=False)
    for model in models:
        try:
            model.fetch()
        except ServiceUnusable as error:
            pytest.skip(str(error))
    return models


def test_cached_models_load_in_silence_and_without_the_network(loaded, monkeypatch, capfd):
    attempts = []

    def refuse(*args, **_):
        attempts.append(args)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    embedder, entailer = loaded
    embedder.run(["A rose."])
    entailer.run([Pair("A rose.", "A flower.")])
    assert (attempts, *capfd.readouterr()) == ([], "", "")


async def test_offline_downloads_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    with pytest.raises(ServiceUnusable, match="--offline"):
        await EmbeddedJudge(Connection(offline=True)).check()


@pytest.mark.parametrize(
    ("step", "support"),
    [
        ("Remove the dead stems.", "supported"),
        ("Cut 10 cm above a bud.", "contradicted"),
        ("Prune during a hard frost.", "contradicted"),
        ("Play a trumpet at dawn.", "no_evidence"),
    ],
)
async def test_reads_a_step_in_other_words(loaded, step, support):
    question = VerifyStep("How do I prune a rose?", step, Search(step, (PRUNING,)))
    answer = await Asking(EmbeddedJudge(Connection(), Reader(*loaded))).ask(question)
    assert answer.support == support


def test_padding_in_a_batch_changes_no_result(loaded):
    _, entailer = loaded
    short, long = Pair("Cut the stem.", "Trim the stem."), Pair(PRUNING.text, "Cut [SEP] it.")
    assert entailer.run([short, long])[0] == pytest.approx(entailer.run([short])[0], abs=1e-4)
