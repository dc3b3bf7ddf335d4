"""Runs the person's own agent, or any command, on one prompt. Each signs in by itself."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rembric_client import files, hosts, limits
from rembric_client.distillation.choice import Distiller
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_integer, as_list, as_object, as_text, encode
from rembric_client.payloads import parse_object as parse
from rembric_client.processes import DISTILLING
from rembric_client.redaction import redact
from rembric_client.setup import toml
from rembric_client.text import one_line, snippet

# Our own token, and what would tie the child to the session whose hook started us.
_WITHHELD = (
    *("REMBRIC_API_TOKEN", "REMBRIC_ADMIN_TOKEN", "CLAUDE_PLUGIN_", "CLAUDE_PROJECT_DIR"),
    *("CLAUDECODE", "CLAUDE_CODE_SESSION_", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT"),
    *("CLAUDE_ENV_FILE", "CODEX_THREAD_ID"),
)
_CODEX_FEATURES = (
    *("hooks", "plugins", "apps", "memories", "multi_agent", "goals", "shell_snapshot"),
    *("shell_tool", "view_image", "image_generation", "sleep_tool", "code_mode"),
)
_CODEX_SETTINGS = (
    *(f"features.{name}=false" for name in _CODEX_FEATURES),
    *("notify=[]", "web_search=disabled", "agents.enabled=false", "project_doc_max_bytes=0"),
    *("skills.include_instructions=false", "tools.experimental_request_user_input.enabled=false"),
    *("include_permissions_instructions=false", "include_environment_context=false"),
)
# A model's entry in Codex's catalogue adds tools that no setting turns off.
_CODEX_NO_TOOLS: Json = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


@dataclass
class Answer:
    """`tokens` and `dollars` are 0 unless the program tells."""

    text: str
    tokens: int = 0
    dollars: float = 0


def whole_prompt(job: Json) -> str:
    return f"{job['instructions']}\n\n{job['material']}\n"


def ask(distiller: Distiller, job: Json) -> Answer:
    runner = {"claude-code": _claude_code, "codex": _codex, "pi": _pi}.get(distiller.agent, _any)
    with tempfile.TemporaryDirectory(prefix="rembric-") as folder:
        return runner(_Program(distiller, Path(folder)), job)


class _Program:
    """Runs in an empty folder, where it finds no repository's settings or rules."""

    def __init__(self, distiller: Distiller, folder: Path) -> None:
        self.distiller, self.folder, self.model = distiller, folder, distiller.model
        self.status, self.complaint = 0, ""

    def file(self, name: str, data: bytes) -> str:
        (self.folder / name).write_bytes(data)
        return str(self.folder / name)

    def run(self, *arguments: str, text: str = "") -> str:
        path, *own = self.distiller.command
        if not (program := shutil.which(path) or shutil.which(os.path.basename(path))):
            raise Trouble(f"{path} is gone.", fix="Choose again with `rembric connect --distil`.")
        env = {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)}
        # Files rather than pipes, which a child that outlives the program would hold open.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
            given.write(text.encode(errors="replace"))
            given.seek(0)
            with tempfile.TemporaryFile() as errors:
                process = subprocess.Popen(
                    [program, *own, *arguments],
                    stdin=given,
                    stdout=output,
                    stderr=errors,
                    cwd=self.folder,
                    env={**env, DISTILLING: "1", "PWD": str(self.folder)},
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
                self._wait(process)
                errors.seek(max(0, errors.seek(0, os.SEEK_END) - 2_000))
                self.complaint = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            output.seek(0)
            return output.read(limits.DISTILLER_OUTPUT_BYTES).decode(errors="replace")

    def output(self, *arguments: str, text: str = "") -> str:
        printed = self.run(*arguments, text=text)
        if self.status:
            raise self.failure()
        return printed

    def failure(self, cause: str = "") -> Trouble:
        cause = snippet(one_line(redact(cause or self.complaint)), 200).rstrip(".")
        return Trouble(f"{self.distiller.title} failed: {cause or f'status {self.status}'}.")

    def _wait(self, process: subprocess.Popen[bytes]) -> None:
        try:
            self.status = process.wait(limits.DISTILLER_SECONDS)
        except subprocess.TimeoutExpired:
            raise self.failure(f"no answer in {limits.DISTILLER_SECONDS} seconds") from None
        finally:
            if process.returncode is None and sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()


def _any(program: _Program, job: Json) -> Answer:
    return Answer(program.output(text=whole_prompt(job)))


def _claude_code(program: _Program, job: Json) -> Answer:
    # Not --bare, which would ignore a subscription's sign-in.
    printed = program.run(
        *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"),
        *("--model", program.model or "haiku", "--effort", "low", "--max-turns", "3"),
        *("--max-budget-usd", str(limits.DISTILLER_DOLLARS), "--output-format", "json"),
        *("--system-prompt-file", program.file("instructions", job["instructions"].encode())),
        *("--json-schema", encode(job["schema"]).decode()),
        text=job["material"],
    )
    result = parse(printed)
    if program.status or result.get("is_error") or not result:
        raise program.failure(as_text(result.get("result")) or as_text(result.get("subtype")))
    answer, usage = result.get("structured_output"), as_object(result.get("usage"))
    dollars = result.get("total_cost_usd")
    return Answer(
        encode(answer).decode() if answer else as_text(result.get("result")),
        sum(as_integer(count) or 0 for name, count in usage.items() if name.endswith("_tokens")),
        dollars if isinstance(dollars, float) else 0,
    )


def _codex(program: _Program, job: Json) -> Answer:
    """With the person's own settings, since those choose the provider and hold its keys."""
    quiet = [word for setting in _CODEX_SETTINGS for word in ("-c", setting)]
    servers = parse(f'{{"all": {program.output("mcp", "list", "--json", *quiet)}}}').get("all")
    models = as_list(parse(program.output("debug", "models", *quiet)).get("models"))
    if not (isinstance(servers, list) and models):
        raise program.failure("it did not list its MCP servers and models, so it may have tools")
    catalogue = encode({"models": [{**model, **_CODEX_NO_TOOLS} for model in models]})
    settings = [
        *(f"mcp_servers.{server['name']}.enabled=false" for server in servers),
        f"model_catalog_json={program.file('models.json', catalogue)}",
        f"model_instructions_file={program.file('instructions', job['instructions'].encode())}",
        "model_reasoning_effort=low",
    ]
    model = program.model or _small_codex_model(models)
    printed = program.run(
        *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"),
        *("--output-schema", program.file("schema.json", encode(job["schema"]))),
        *(("--model", model) if model else ()),
        *quiet,
        *(word for setting in settings for word in ("-c", setting)),
        "-",
        text=job["material"],
    )
    events = [parse(line) for line in printed.split("\n")]
    items = [as_object(event.get("item")) for event in events]
    said = [as_text(item.get("text")) for item in items if item.get("type") == "agent_message"]
    last = {as_text(event.get("type")): event for event in events}
    if program.status or not said:
        raise program.failure(as_text(last.get("error", {}).get("message")))
    usage = as_object(last.get("turn.completed", {}).get("usage"))
    counts = (as_integer(usage.get(name)) or 0 for name in ("input_tokens", "output_tokens"))
    return Answer(said[-1], sum(counts))


def _small_codex_model(models: list[Json]) -> str:
    """The newest of OpenAI's cheapest line. With another provider, the person's own model."""
    written = files.read(str(hosts.setup("codex").folder / "config.toml")).decode(errors="replace")
    keys = {part.key[-1] for part in toml.statements(written)}
    small = [as_text(m.get("slug")) for m in models if as_text(m.get("slug")).endswith("-luna")]
    return small[0] if small and keys.isdisjoint(("model_provider", "openai_base_url")) else ""


def _pi(program: _Program, job: Json) -> Answer:
    printed = program.output(
        *("-p", "--no-session", "--no-tools", "--no-extensions", "--no-mcp", "--no-skills"),
        *("--no-context-files", *(("--model", program.model) if program.model else ())),
        *("--system-prompt", program.file("instructions", job["instructions"].encode())),
        text=job["material"],
    )
    return Answer(printed)
