import uuid
from collections.abc import Sequence
from pathlib import Path

from model import Call, Json, Step
from program import KEY, Program


class OpenClaw(Program):
    name = "openclaw"
    package = "openclaw@2026.9.6"
    executable = "openclaw"
    session_key: str | None = None

    def configure(self) -> None:
        switches = ["OPENCLAW_NO_AUTO_UPDATE", "OPENCLAW_DISABLE_BONJOUR", "OPENCLAW_OFFLINE", "DO_NOT_TRACK"]
        self.home.environment |= dict.fromkeys(switches, "1")
        self.home.environment["REPOSITORY"] = str(self.home.folder)
        models = [{"id": "mock", "name": "mock"}]
        provider = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions", "apiKey": KEY, "models": models}
        settings = {
            "agents": {"defaults": {"model": {"primary": "mock/mock"}, "cwd": "${REPOSITORY}"}},
            "memory": {"search": {"enabled": False}},
            "models": {"catalogRefresh": {"enabled": False}, "providers": {"mock": provider}},
            "update": {"checkOnStart": False},
            "telemetry": {"enabled": False},
        }
        self.write_settings(".openclaw/openclaw.json", settings)

    def turn(self, repository: Path, prompt: str, steps: Sequence[Step] = (), answer: str = "Done.") -> str:
        # It works where its settings say, wherever it is started.
        self.home.environment["REPOSITORY"] = str(repository)
        return super().turn(repository, prompt, steps, answer)

    def command(self, prompt: str) -> list[str]:
        session = ["--session-key", self.session_key] if self.session_key else ["--session-id", str(uuid.uuid4())]
        return ["openclaw", "agent", "--local", *session, "--message", prompt]

    def steps_to_write(self, file: Path, text: str) -> list[Step]:
        return [Call("write", {"path": str(file), "content": text})]

    def steps_to_replace(self, file: Path, old: str, new: str) -> list[Step]:
        return [Call("edit", {"path": file.name, "edits": [{"oldText": old, "newText": new}]})]

    def steps_to_run(self, command: str) -> list[Step]:
        return [Call("exec", {"command": command})]

    def steps_to_use(self, tool: str, arguments: Json) -> list[Step]:
        return [Call("tool_call", {"id": f"whydex__{tool}", "args": arguments})]
