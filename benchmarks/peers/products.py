"""How each peer is installed, set up, saved to and searched."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from contextlib import closing
from pathlib import Path
from typing import ClassVar

from benchmarks.harness.client import ToolFailed
from benchmarks.harness.data import Text
from benchmarks.peers.installing import CACHE, model_folder
from benchmarks.peers.process import Process

RESULTS = 10


class Peer(ABC):
    """One store of one peer, all of which lies under `home`."""

    name: ClassVar[str]
    version: ClassVar[str]
    packages: ClassVar[tuple[str, ...]]  # The first is the peer itself.
    process: Process

    def __init__(self, home: Path) -> None:
        self.home = home

    @classmethod
    def folder(cls) -> Path:
        return CACHE / f"{cls.name}-{cls.version}"

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def save(self, text: Text) -> None: ...

    @abstractmethod
    def search(self, query: str) -> list[str]: ...

    @abstractmethod
    def id_of(self, text: Text) -> str:
        """What `search` calls a text that was loaded."""

    def load(self, texts: list[Text]) -> None:
        """Goes on where an interrupted load stopped."""
        self.start()
        with closing(self.process), open(self.home / "tally", "ab", buffering=0) as tally:
            for text in texts[tally.tell() :]:
                self.save(text)
                tally.write(b".")

    def _launch(self, program: str, *arguments: str, **settings: str) -> Process:
        command = [str(self.folder() / "venv/bin" / program), *arguments]
        return Process(command, self.home, settings)

    def _link_model(self, place: str) -> None:
        link = self.home / place
        if not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(model_folder())

    def _fastembed_cache(self) -> str:
        """Laid out as the hub's cache of fastembed's own copy of the model."""
        repository, commit = "fastembed/models--Qdrant--all-MiniLM-L6-v2-onnx", "0" * 40
        self._link_model(f"{repository}/snapshots/{commit}")
        (self.home / repository / "refs").mkdir(exist_ok=True)
        (self.home / repository / "refs/main").write_text(commit)
        return str(self.home / "fastembed")


class MemoryService(Peer):
    name, version = "mcp-memory-service", "12.4.0"
    packages = (f"{name}=={version}", "onnxruntime", "tokenizers<1")

    def start(self) -> None:
        self._link_model(".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx")
        self.process = self._launch(
            "memory",
            "server",
            MCP_MEMORY_USE_ONNX="1",
            MCP_MEMORY_ONNX_ALLOW_DOWNLOAD="0",
            MCP_MDNS_ENABLED="false",
            MCP_SEMANTIC_DEDUP_ENABLED="false",  # It would refuse texts that questions ask for.
            MCP_QUALITY_SYSTEM_ENABLED="false",  # It needs a second model.
        )
        self.process.greet()

    def save(self, text: Text) -> None:
        try:
            self.process.call("memory_store", content=_whole(text))
        except ToolFailed as failure:
            if "Duplicate content" not in str(failure):
                raise

    def search(self, query: str) -> list[str]:
        reply = self.process.call("memory_search", query=query, limit=RESULTS, mode="hybrid")
        return re.findall(r"Hash: (\w{64})", reply)

    def id_of(self, text: Text) -> str:
        return hashlib.sha256(_whole(text).strip().lower().encode()).hexdigest()


class Mem0(Peer):
    name, version = "mem0", "2.2.1"
    packages = (f"mem0ai=={version}", "fastembed")

    def start(self) -> None:
        self.process = self._launch(
            "python",
            "-P",
            str(Path(__file__).with_name("mem0_host.py")),
            MEM0_TELEMETRY="False",
            OPENAI_API_KEY="unused",
            FASTEMBED_CACHE_PATH=self._fastembed_cache(),
        )

    def save(self, text: Text) -> None:
        self.process.ask("add", messages=_whole(text), user_id="user", infer=False)

    def search(self, query: str) -> list[str]:
        reply = self.process.ask("search", query=query, filters={"user_id": "user"}, top_k=RESULTS)
        return [row["memory"] for row in reply["results"]]

    def id_of(self, text: Text) -> str:
        return _whole(text)


class BasicMemory(Peer):
    name, version = "basic-memory", "0.24.1"
    packages = (f"{name}=={version}",)

    def start(self) -> None:
        self.process = self._run("mcp")
        self.process.greet()

    def save(self, text: Text) -> None:
        folder = f"saved/{text.key}"  # A title may repeat, and names the file.
        self.process.call("write_note", title=text.title, content=text.content, directory=folder)

    def search(self, query: str) -> list[str]:
        reply = self.process.call(
            "search_notes",
            query=query,
            page_size=RESULTS,
            search_type="hybrid",
            output_format="json",
        )
        return [row["file_path"] for row in json.loads(reply)["results"]]

    def id_of(self, text: Text) -> str:
        return f"{_permalink(text)}.md"

    def load(self, texts: list[Text]) -> None:
        """Its notes are Markdown files, and its own way to take in many is to index a folder."""
        notes = self.home / "basic-memory"
        notes.mkdir(exist_ok=True)
        for text in texts:
            title = json.dumps(text.title, ensure_ascii=False)
            head = f"title: {title}\ntype: note\npermalink: {_permalink(text)}"
            if not (note := notes / self.id_of(text)).exists():
                note.write_text(f"---\n{head}\n---\n\n{text.content}\n", encoding="utf-8")
        printed = self._run("reindex").finish()
        if not re.search(r"\b0\s+errors", printed):  # It exits with 0 if any note was embedded.
            raise ToolFailed(f"reindex left notes without vectors:\n{printed}")

    def _run(self, command: str) -> Process:
        return self._launch(
            "basic-memory",
            command,
            BASIC_MEMORY_NO_PROMOS="1",
            BASIC_MEMORY_AUTO_UPDATE="false",
            BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL="sentence-transformers/all-MiniLM-L6-v2",
            BASIC_MEMORY_SEMANTIC_EMBEDDING_DIMENSIONS="384",
            BASIC_MEMORY_SEMANTIC_EMBEDDING_CACHE_DIR=self._fastembed_cache(),
            BASIC_MEMORY_SEMANTIC_MIN_SIMILARITY="0",  # The default suits another model.
        )


def _whole(text: Text) -> str:
    """For a peer that has no titles."""
    is_repeated = text.content.startswith(text.title)
    return text.content if is_repeated else f"{text.title}\n\n{text.content}"


def _permalink(text: Text) -> str:
    return text.key.lower().replace(":", "-")
