import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import try_to_load_from_cache

from memories.models import IndexEntry
from memories.search import embedding, indexing
from memories.search.encoder import Encoder
from memories.search.model_files import REVISIONS
from tests.machine import Account
from tests.server import CHECKOUT, Server

PHOTOS = "where do we keep photos of merchandise?"
IMAGES = "Product images are stored in an S3 bucket."
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")


def cached(model, file):
    return Path(try_to_load_from_cache(model, file, revision=REVISIONS[model]))


@pytest.mark.slow
def test_without_onnx_runtime_the_server_runs_on_keywords_and_says_so(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['onnxruntime'] = None")
    path = f"{tmp_path}:{CHECKOUT}"

    with Server(REMBRIC_EMBEDDING_MODEL="some/model", PYTHONPATH=path) as server:
        account = Account(server)
        account.save(slug := account.new_project(), IMAGES)

        assert len(account.call(slug, "memory.search", query="product images")["memories"]) == 1
        assert "ONNX Runtime has no build" in str(account.call(slug, "memory.doctor")["warnings"])
        assert "keywords alone: ONNX Runtime has no build" in server.log


def test_a_model_that_cannot_load_leaves_keywords_and_names_the_cause(store, settings, tmp_path):
    settings.EMBEDDING_MODEL = str(tmp_path)
    status = embedding.load()
    assert status.state == "failed"
    assert "tokenizer.json" in status.detail
    store.add(IMAGES)
    assert store.find("images") == [IMAGES]
    assert indexing.embedding_backlog([store.project]) == 1


@pytest.mark.model
def test_memories_saved_without_the_model_get_their_vectors_later(store, settings, model):
    settings.EMBEDDING_MODEL = "off"
    store.add(IMAGES)
    assert indexing.embedding_backlog([store.project]) == 0
    settings.EMBEDDING_MODEL = model
    assert (store.find("images"), store.find(PHOTOS)) == ([IMAGES], [])
    assert indexing.embedding_backlog([store.project]) == indexing.embed_backlog(60) == 1
    assert store.find(PHOTOS) == [IMAGES]


@pytest.mark.model
def test_another_model_embeds_everything_again_while_search_goes_on(
    store, settings, model, tmp_path
):
    store.save([IMAGES, "Secrets live in Vault."])
    assert store.find(PHOTOS) == [IMAGES]
    shutil.copy(cached(model, FILES[0]), tmp_path)
    # The same weights with a description added count as another model.
    (tmp_path / "model.onnx").write_bytes(cached(model, FILES[1]).read_bytes() + b"\x32\x01x")
    settings.EMBEDDING_MODEL = str(tmp_path)
    assert embedding.load().state == "ready"
    assert (store.find("images"), store.find(PHOTOS)) == ([IMAGES], [])
    assert indexing.embed_backlog(0) == indexing.embedding_backlog([store.project]) == 1
    assert indexing.embed_backlog(60) == 1
    assert store.find(PHOTOS) == [IMAGES]


@pytest.mark.model
def test_a_text_that_the_model_fails_on_is_saved_found_and_not_tried_for_ever(
    store, monkeypatch, caplog
):
    def fail(self, text):
        raise RuntimeError(text)

    monkeypatch.setattr(Encoder, "_run", fail)
    store.add(IMAGES)
    assert store.find("images") == [IMAGES]
    assert (indexing.embed_backlog(60), indexing.embed_backlog(60)) == (1, 0)
    assert IndexEntry.objects.get().vector is None
    assert "images" not in caplog.text


@pytest.mark.model
def test_the_gate_holds_for_a_model_whose_cosines_are_all_high(
    store, settings, model, tmp_path, monkeypatch
):
    def run_with_bias(self, text, run=Encoder._run):
        reading = run(self, text)
        return reading._replace(states=reading.states + 0.6)

    monkeypatch.setattr(Encoder, "_run", run_with_bias)
    for file in FILES:
        shutil.copy(cached(model, file), tmp_path)
    settings.EMBEDDING_MODEL = str(tmp_path)
    embedding.load()
    encoder, foreign = embedding.ready_encoder(), "How long should sourdough rise?"
    assert encoder.embed(IMAGES) @ encoder.embed(foreign) > 0.6
    store.add(IMAGES)
    assert (store.find(PHOTOS), store.find(foreign)) == ([IMAGES], [])


@pytest.mark.model
def test_odd_and_long_queries_are_embedded(store):
    store.add(IMAGES)
    for text in ("\ud83d", "\u200d", "?!", "a" * 20_000, "图" * 900):
        assert store.page(text, explain=True).abstained
    pasted = "\n".join(f"{number} 200 OK" for number in range(1_000))
    assert store.find(f"{pasted}\nAre product images stored in S3?", strict=True) == [IMAGES]


@pytest.fixture
def hub(downloaded_model):
    """A stand-in for the model hub, which refuses everything while `is_down`."""
    files = {name: cached(downloaded_model, name).read_bytes() for name in FILES}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            hub.asked_for.append(self.path)
            body = (
                None
                if hub.is_down
                else files.get(self.path.partition("/resolve/")[2].partition("/")[2])
            )
            self.send_response(403 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            self.end_headers()
            return body or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.is_down, hub.asked_for = False, []
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub
        hub.shutdown()


@pytest.fixture
def newcomer(hub, tmp_path):
    """An install that has yet to fetch its model from the stand-in."""
    server = Server(
        REMBRIC_EMBEDDING_MODEL="some/model",
        HF_HOME=tmp_path,
        HF_HUB_CACHE=tmp_path,
        HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}",
    )
    server.env.pop("HF_HUB_DISABLE_TELEMETRY", None)
    yield server
    server.close()


def load(server):
    """The model's state in a new process, and whether it was downloaded."""
    code = "from memories.search import embedding; print(embedding.load().state)"
    done = server.attempt("manage", "shell", "--no-imports", "--command", code)
    return done.stdout.strip(), "100% of 23" in done.stderr


@pytest.mark.slow
def test_the_model_is_downloaded_once_and_again_when_its_copy_is_damaged(hub, newcomer, tmp_path):
    hub.is_down = True
    assert load(newcomer) == ("failed", False)
    hub.is_down = False
    assert load(newcomer) == ("ready", True)
    hub.is_down = True
    assert load(newcomer) == ("ready", False)
    hub.is_down = False
    next(tmp_path.rglob("*.onnx")).write_bytes(b"cut short")
    assert load(newcomer) == ("ready", True)


@pytest.mark.slow
def test_the_libraries_that_fetch_and_run_the_model_report_no_usage(hub, newcomer):
    assert load(newcomer) == ("ready", True)

    # With telemetry on, ONNX Runtime keeps a device id and its unsent events in the home folder.
    beside_the_data = {path.name for path in newcomer.home.iterdir()} - {"data"}
    beside_the_model = [path for path in hub.asked_for if not path.endswith(FILES)]
    assert (beside_the_data, beside_the_model) == (set(), [])
