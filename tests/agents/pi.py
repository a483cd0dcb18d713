from pathlib import Path

from model import Call, Json, Step
from program import KEY, Program


class Pi(Program):
    name = "pi"
    package = "@earendil-works/pi-coding-agent@1.11.0"
    executable = "pi"

    def configure(self) -> None:
        self.home.environment |= {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}
        provider = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions", "apiKey": KEY}
        self.write_settings(".pi/agent/models.json", {"providers": {"mock": {**provider, "models": [{"id": "mock"}]}}})

    def command(self, prompt: str) -> list[str]:
        return ["pi", "--model", "mock/mock", "--print", prompt]

    def steps_to_write(self, file: Path, text: str) -> list[Step]:
        return [Call("write", {"path": str(file), "content": text})]

    def steps_to_replace(self, file: Path, old: str, new: str) -> list[Step]:
        return [Call("edit", {"path": file.name, "edits": [{"oldText": old, "newText": new}]})]

    def steps_to_run(self, command: str) -> list[Step]:
        return [Call("bash", {"command": command})]

    def steps_to_use(self, tool: str, arguments: Json) -> list[Step]:
        return [Call(f"mcp__whydex__{tool}", arguments)]
