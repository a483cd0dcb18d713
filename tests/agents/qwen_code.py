from pathlib import Path

from model import Call, Json, Step
from program import KEY, Program


class QwenCode(Program):
    name = "qwen-code"
    package = "@qwen-code/qwen-code@0.24.4"
    executable = "qwen"

    def configure(self) -> None:
        url = f"{self.model.url}/v1"
        self.home.environment |= {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "mock"}
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            # These would ask the model in the background, and take steps of the script.
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
        }
        self.write_settings(".qwen/settings.json", settings)

    def command(self, prompt: str) -> list[str]:
        return ["qwen", "--yolo", "--prompt", prompt]

    def steps_to_write(self, file: Path, text: str) -> list[Step]:
        return [Call("write_file", {"file_path": str(file), "content": text})]

    def steps_to_replace(self, file: Path, old: str, new: str) -> list[Step]:
        return [Call("edit", {"file_path": str(file), "old_string": old, "new_string": new})]

    def steps_to_run(self, command: str) -> list[Step]:
        return [Call("run_shell_command", {"command": command})]

    def steps_to_use(self, tool: str, arguments: Json) -> list[Step]:
        return [Call(f"mcp__whydex__{tool}", arguments)]
