"""How to run each real host against the scripted model. A new host adds a class to `DRIVERS`."""

import json
import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from tests.hosts import isolation
from tests.hosts.model import Call
from tests.tools import TOOLS, tool


class Driver:
    name: str
    # Below TOOLS, where `.ci/install-tools` puts it.
    program: str
    # Folders to put first on its PATH.
    programs = ()
    # What it may reach besides the model and the server.
    ports = ()

    def __init__(self, machine, model, account, *, connects=True):
        tool(self.program)
        self.machine, self.model, self.account = machine, model, account
        (machine.home / "tmp").mkdir(exist_ok=True)
        self.configure()
        if connects:
            machine.connect(self.name, account)

    def configure(self):
        """Writes the settings that a user would have before connecting."""

    def write(self, name, settings):
        path = self.machine.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(settings if isinstance(settings, str) else json.dumps(settings, indent=2))

    def environment(self):
        return {}

    def arguments(self, prompt, resume):
        raise NotImplementedError

    def shell(self, command, **options):
        """The step in which the model runs a command."""
        raise NotImplementedError

    def memory_tool(self, name, **arguments):
        """The steps in which the model calls one of our tools."""
        raise NotImplementedError

    def ask(self, prompt, script, *, resume=False, server_is_up=True):
        """One run of the host. Returns the text of each request that the script answered."""
        self.model.follow(script)
        done = self.run(self.arguments(prompt, resume), server_is_up=server_is_up)
        assert done.returncode == 0, done.stdout + done.stderr
        assert not self.model.script, done.stdout + done.stderr
        self.output = done.stdout + done.stderr
        return self.model.steps

    def run(self, arguments, *, server_is_up=True, through=(), instead=()):
        """`instead` is a command to run in the host's place, with the host's environment."""
        ports = [self.model.port, *([urlsplit(self.account.url).port] if server_is_up else [])]
        ports += self.ports
        node = Path(shutil.which("node") or "/usr/bin/node").parent
        env = self.machine.env | {
            "PATH": os.pathsep.join([os.defpath, str(node)]),
            "TMPDIR": str(self.machine.home / "tmp"),
            **self.environment(),
        }
        env["PATH"] = os.pathsep.join([*map(str, self.programs), env["PATH"]])
        command = [*through, *(instead or [TOOLS / self.program]), *arguments]
        return isolation.run(command, ports=ports, env=env, cwd=self.machine.repository)


class ClaudeCode(Driver):
    name = "claude-code"
    program = "claude/node_modules/.bin/claude"

    def environment(self):
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER")
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "scripted",
            **dict.fromkeys(quiet, "1"),
        }

    def arguments(self, prompt, resume):
        output = ["--output-format", "stream-json", "--verbose"]
        return [
            "-p",
            prompt,
            *output,
            *(["--continue"] if resume else []),
            "--allowedTools",
            "Bash",
        ]

    def shell(self, command, **options):
        return Call("Bash", {"command": command}, **options)

    def memory_tool(self, name, **arguments):
        tool = f"mcp__rembric__{name.replace('.', '_')}"
        return [Call("ToolSearch", {"query": f"select:{tool}"}), Call(tool, arguments)]


class Codex(Driver):
    name = "codex"
    program = "codex/node_modules/.bin/codex"
    trusts_hooks = True

    def configure(self):
        (self.machine.home / ".codex").mkdir()
        (self.machine.home / ".codex/config.toml").write_text(f"""\
model = "scripted"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
model_context_window = 200000
model_auto_compact_token_limit = 150000
analytics.enabled = false
features = {{ apps = false, remote_plugin = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
""")

    def environment(self):
        return {"SCRIPTED_KEY": "scripted"}

    def arguments(self, prompt, resume):
        trust = ["--dangerously-bypass-hook-trust"] if self.trusts_hooks else []
        return ["exec", *trust, *(["resume", "--last"] if resume else []), prompt]

    def shell(self, command, **options):
        return Call("exec_command", {"cmd": command}, **options)

    def memory_tool(self, name, **arguments):
        return [Call(name.replace(".", "_"), arguments, namespace="mcp__rembric")]


class Hermes(Driver):
    name = "hermes"
    program = "hermes/env/bin/hermes"

    def configure(self):
        self.write(
            ".hermes/config.yaml",
            f"""\
model:
  provider: custom
  base_url: {self.model.url}/v1
  api_key: scripted
  default: scripted
  context_length: 200000
security: {{tirith_enabled: false, allow_lazy_installs: false}}
compression: {{protect_first_n: 0, protect_last_n: 2}}
""",
        )

    def environment(self):
        return {"HERMES_DISABLE_LAZY_INSTALLS": "1"}

    def arguments(self, prompt, resume):
        again = ["--continue"] if resume else []
        return ["chat", "-Q", "--toolsets", "terminal,memory,skills", *again, "-q", prompt]

    def shell(self, command, **options):
        return Call("terminal", {"command": command}, **options)

    def memory_tool(self, name, **arguments):
        return [Call(f"rembric_{name.replace('.', '_')}", arguments)]


class Opencode(Driver):
    name = "opencode"
    program = "opencode/node_modules/.bin/opencode"

    def configure(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "scripted"},
            "models": {"scripted": {"limit": {"context": 200_000, "output": 16_000}}},
        }
        settings = {
            **dict.fromkeys(("model", "small_model"), "scripted/scripted"),
            "provider": {"scripted": provider},
            "enabled_providers": ["scripted"],
            "permission": "allow",
            "share": "disabled",
            "snapshot": False,
        }
        self.write(".config/opencode/opencode.json", settings)

    def environment(self):
        quiet = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {"npm_config_offline": "true"} | {f"OPENCODE_DISABLE_{n}": "1" for n in quiet}

    def arguments(self, prompt, resume):
        return ["run", *(["--continue"] if resume else []), *prompt.split()]

    def shell(self, command, **options):
        return Call("bash", {"command": command, "description": "A command"}, **options)

    def memory_tool(self, name, **arguments):
        return [Call(f"rembric_{name.replace('.', '_')}", arguments)]


class Pi(Driver):
    name = "pi"
    program = "pi/node_modules/.bin/pi"

    def configure(self):
        provider = {
            "baseUrl": f"{self.model.url}/v1",
            "api": "openai-completions",
            "apiKey": "scripted",
            "models": [{"id": "scripted", "contextWindow": 200_000, "maxTokens": 16_000}],
        }
        self.write(".pi/agent/models.json", {"providers": {"scripted": provider}})
        settings = dict.fromkeys(("defaultProvider", "defaultModel"), "scripted")
        self.write(".pi/agent/settings.json", settings | {"compaction": {"keepRecentTokens": 10}})

    def environment(self):
        path = os.pathsep.join([str(TOOLS / "recent-node/env/bin"), os.defpath])
        return {"PATH": path, "PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}

    def arguments(self, prompt, resume):
        return [*(["--continue"] if resume else []), "-p", prompt]

    def shell(self, command, **options):
        return Call("bash", {"command": command}, **options)

    def memory_tool(self, name, **arguments):
        return [Call(f"mcp__rembric__{name.replace('.', '_')}", arguments)]


class Gemini(Driver):
    name = "gemini"
    program = "gemini/node_modules/.bin/gemini"

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        self.write(".gemini/settings.json", settings)

    def environment(self):
        return {
            "GEMINI_API_KEY": "scripted",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def arguments(self, prompt, resume):
        again = ["--resume", "latest"] if resume else []
        return ["--model", "gemini-2.5-flash", "--yolo", *again, "-p", prompt]

    def shell(self, command, **options):
        return Call("run_shell_command", {"command": command}, **options)

    def memory_tool(self, name, **arguments):
        return [Call(f"mcp_rembric_{name}", arguments)]


class Copilot(Driver):
    name = "copilot"
    program = "copilot/node_modules/.bin/copilot"

    def environment(self):
        return {
            "PATH": os.pathsep.join([str(TOOLS / "recent-node/env/bin"), os.defpath]),
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "scripted",
            "COPILOT_MODEL": "scripted",
        }

    def arguments(self, prompt, resume):
        return [*(["--continue"] if resume else []), "-p", prompt, "--allow-all-tools"]

    def shell(self, command, **options):
        return Call("bash", {"command": command, "description": "A command"}, **options)

    def memory_tool(self, name, **arguments):
        return [Call(f"rembric-{name.replace('.', '_')}", arguments)]


DRIVERS = [ClaudeCode, Codex, Hermes, Opencode, Pi, Gemini, Copilot]
