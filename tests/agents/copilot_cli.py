from pathlib import Path

from model import Call, Json, Step
from program import Program


class CopilotCli(Program):
    name = "copilot-cli"
    package = "@github/copilot@1.0.102"
    executable = "copilot"

    def configure(self) -> None:
        self.home.environment |= {
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_MODEL": "mock",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }

    def command(self, prompt: str) -> list[str]:
        return ["copilot", "--allow-all-tools", "--silent", "--prompt", prompt]

    def steps_to_write(self, file: Path, text: str) -> list[Step]:
        return [Call("create", {"path": str(file), "file_text": text})]

    def steps_to_replace(self, file: Path, old: str, new: str) -> list[Step]:
        return [Call("edit", {"path": str(file), "old_str": old, "new_str": new})]

    def steps_to_run(self, command: str) -> list[Step]:
        return [Call("bash", {"command": command, "description": "Run"})]

    def steps_to_use(self, tool: str, arguments: Json) -> list[Step]:
        return [Call(f"whydex-{tool}", arguments)]
