"""How to point each client at the mock model, and have it take one turn."""

import json
import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from home import PACKAGE, PATIENCE_SECONDS, Home, write
from model import Call, Json, Model, Step

KEY = "made-up-key"
PLUGIN = "whydex@whydex"


@dataclass(frozen=True)
class Turn:
    # All that the client sent to the model, as JSON.
    sent: str
    # The result of each call of a tool, as JSON.
    results: list[str]


class Client(ABC):
    # What `whydex setup` calls it.
    part: str

    def __init__(self, home: Home, model: Model) -> None:
        self.home = home
        self.model = model

    def turn(self, repository: Path, prompt: str, steps: Sequence[Step] = (), answer: str = "Done.") -> Turn:
        self.model.play([*steps, answer])
        printed = self.home.run(*self.command(prompt), cwd=repository)
        assert answer in printed, printed
        requests = self.model.requests
        return Turn(json.dumps(requests, ensure_ascii=False), self.results_in(requests[-1]))

    def use_tools(self, repository: Path, calls: Sequence[tuple[str, Json]]) -> Turn:
        """The turn's results are those of whydex's tools, in order."""
        turn = self.turn(repository, "Go", self.steps_to_use(calls))
        assert len(turn.results) >= len(calls), turn.results
        return Turn(turn.sent, turn.results[-len(calls) :])

    def set_up(self) -> None:
        """Installs the plugin, and does what `setup` leaves to the user."""
        [row] = self.home.whydex("setup", "--yes", self.part)
        assert row["outcome"] == "changed", row

    @abstractmethod
    def command(self, prompt: str) -> list[str]: ...

    @abstractmethod
    def steps_to_use(self, calls: Sequence[tuple[str, Json]]) -> list[Step]: ...

    @abstractmethod
    def step_to_run(self, command: str) -> Step: ...

    @abstractmethod
    def results_in(self, request: Json) -> list[str]: ...

    @abstractmethod
    def transcripts(self) -> list[Path]:
        """Those that the client has written, without the sample's."""

    @abstractmethod
    def install_from(self, clone: Path) -> None:
        """Installs the plugin without `whydex setup`."""

    @abstractmethod
    def disable_plugin(self) -> None: ...

    @abstractmethod
    def connect_to(self, url: str) -> None:
        """Adds a remote server as docs/remote-mcp.md says, with the token in WHYDEX_TOKEN."""


class ClaudeCode(Client):
    part = "claude-code"
    server = "mcp__plugin_whydex_whydex"

    def __init__(self, home: Home, model: Model) -> None:
        super().__init__(home, model)
        home.put_on_path(Path(os.environ["CLIENTS"], "claude"))
        home.environment |= {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
        }

    def command(self, prompt: str) -> list[str]:
        return ["claude", "-p", prompt, "--allowedTools", self.server, "Bash"]

    def steps_to_use(self, calls: Sequence[tuple[str, Json]]) -> list[Step]:
        named = [Call(f"{self.server}__{tool}", arguments) for tool, arguments in calls]
        # An MCP tool is deferred until the model has asked for it.
        return [Call("ToolSearch", {"query": "select:" + ",".join(call.tool for call in named)}), *named]

    def step_to_run(self, command: str) -> Step:
        return Call("Bash", {"command": command})

    def results_in(self, request: Json) -> list[str]:
        contents = [message["content"] for message in request["messages"]]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        return [json.dumps(block, ensure_ascii=False) for block in blocks if block["type"] == "tool_result"]

    def transcripts(self) -> list[Path]:
        found = self.home.claude.glob("projects/**/*.jsonl")
        return [path for path in found if not (PACKAGE / "sample" / path.relative_to(self.home.claude)).exists()]

    def install_from(self, clone: Path) -> None:
        self.home.run("claude", "plugin", "marketplace", "add", clone)
        self.home.run("claude", "plugin", "install", PLUGIN)

    def disable_plugin(self) -> None:
        self.home.run("claude", "plugin", "disable", PLUGIN)

    def connect_to(self, url: str) -> None:
        header = "Authorization: Bearer ${WHYDEX_TOKEN}"
        self.home.run("claude", "mcp", "add", "--scope", "user", "--transport", "http", "whydex", url, "-H", header)
        self.server = "mcp__whydex"


class Codex(Client):
    part = "codex"

    def __init__(self, home: Home, model: Model) -> None:
        super().__init__(home, model)
        node = shutil.which("node")
        assert node, "Codex is started by Node.js"
        home.put_on_path(Path(node))
        home.put_on_path(Path(os.environ["CLIENTS"], "codex"))
        home.environment["MOCK_KEY"] = KEY
        settings = [
            'model_provider = "mock"',
            "check_for_update_on_startup = false",
            "[analytics]\nenabled = false",
            "[feedback]\nenabled = false",
            "[model_providers.mock]",
            f'name = "mock"\nbase_url = "{model.url}/v1"\nenv_key = "MOCK_KEY"\nwire_api = "responses"\n',
        ]
        write(home.codex / "config.toml", "\n".join(settings))

    def set_up(self) -> None:
        super().set_up()
        self.trust_hooks()

    def trust_hooks(self) -> None:
        """Records what Codex does when the user reviews the hooks in its terminal UI."""
        hooks = self.ask_app_server("hooks/list", {})["data"][0]["hooks"]
        self.configure("hooks.state", {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks})

    def configure(self, key: str, value: object) -> None:
        edit = {"keyPath": key, "value": value, "mergeStrategy": "upsert"}
        self.ask_app_server("config/batchWrite", {"edits": [edit]})

    def ask_app_server(self, method: str, params: Json) -> Json:
        messages = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "tests", "version": "0"}}},
            {"method": "initialized"},
            {"id": 2, "method": method, "params": params},
        ]
        with subprocess.Popen(
            ["timeout", str(PATIENCE_SECONDS), "codex", "app-server"],
            cwd=self.home.folder,
            env=self.home.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as server:
            assert server.stdin and server.stdout
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            reply = next(message for message in map(json.loads, server.stdout) if message.get("id") == 2)
            server.stdin.close()
            server.stdout.read()
        assert "result" in reply, reply
        return dict(reply["result"])

    def command(self, prompt: str) -> list[str]:
        return ["codex", "exec", prompt]

    def steps_to_use(self, calls: Sequence[tuple[str, Json]]) -> list[Step]:
        return [Call("exec", f"text(await tools.mcp__whydex__{tool}({json.dumps(input)}))") for tool, input in calls]

    def step_to_run(self, command: str) -> Step:
        return Call("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))")

    def results_in(self, request: Json) -> list[str]:
        outputs = [item for item in request["input"] if item.get("type") == "custom_tool_call_output"]
        return [json.dumps(item, ensure_ascii=False) for item in outputs]

    def transcripts(self) -> list[Path]:
        return list(self.home.codex.glob("sessions/**/*.jsonl"))

    def install_from(self, clone: Path) -> None:
        self.home.run("codex", "plugin", "marketplace", "add", clone)
        self.home.run("codex", "plugin", "add", PLUGIN)

    def disable_plugin(self) -> None:
        self.configure(f"plugins.{PLUGIN}", {"enabled": False})

    def connect_to(self, url: str) -> None:
        self.home.run("codex", "mcp", "add", "whydex", "--url", url, "--bearer-token-env-var", "WHYDEX_TOKEN")
