import os
from pathlib import Path

from model import Call, Json, Step
from program import KEY, Program


def point_at_mock(program: Program, folder: str) -> None:
    # Both packages bring a command of this name, and npm links only one of them.
    link = program.home.folder / "bin/opencode"
    link.unlink()
    link.symlink_to(Path(os.environ["AGENTS"]).parent / folder / "bin/opencode.exe")
    switches = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "FREE_MODELS"]
    program.home.environment |= {f"OPENCODE_DISABLE_{name}": "1" for name in switches}
    # It would fetch the types for plugins into its own folder.
    program.home.environment["npm_config_offline"] = "true"
    options = {"baseURL": f"{program.model.url}/v1", "apiKey": KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}
    settings = {"model": "mock/mock", "provider": {"mock": provider}, "share": "disabled", "autoupdate": False}
    program.write_settings("config/opencode/opencode.json", {"$schema": "https://opencode.ai/config.json", **settings})


class Opencode1(Program):
    name = "opencode"
    package = "opencode-ai@1.19.5"
    executable = "opencode"

    def configure(self) -> None:
        point_at_mock(self, "opencode-ai")

    def command(self, prompt: str) -> list[str]:
        return ["opencode", "run", "--auto", *prompt.split(" ")]

    def steps_to_write(self, file: Path, text: str) -> list[Step]:
        return [Call("write", {"filePath": str(file), "content": text})]

    def steps_to_replace(self, file: Path, old: str, new: str) -> list[Step]:
        return [Call("edit", {"filePath": file.name, "oldString": old, "newString": new})]

    def steps_to_run(self, command: str) -> list[Step]:
        return [Call("bash", {"command": command, "description": "Run"})]

    def steps_to_use(self, tool: str, arguments: Json) -> list[Step]:
        return [Call(f"whydex_{tool}", arguments)]


class Opencode2(Program):
    name = "opencode"
    package = "@opencode/cli@2.2.5"
    executable = "opencode"

    def configure(self) -> None:
        point_at_mock(self, "@opencode/cli")

    def command(self, prompt: str) -> list[str]:
        # Without the flag, it would leave a service running.
        return ["opencode", "run", "--standalone", "--auto", *prompt.split(" ")]

    def steps_to_write(self, file: Path, text: str) -> list[Step]:
        return [Call("write", {"path": str(file), "content": text})]

    def steps_to_replace(self, file: Path, old: str, new: str) -> list[Step]:
        return [Call("edit", {"path": file.name, "oldString": old, "newString": new})]

    def steps_to_run(self, command: str) -> list[Step]:
        return [Call("shell", {"command": command})]

    def steps_to_use(self, tool: str, arguments: Json) -> list[Step]:
        # It does not wait for its MCP servers to start.
        return [*self.steps_to_run("sleep 5"), Call(f"whydex_{tool}", arguments)]
