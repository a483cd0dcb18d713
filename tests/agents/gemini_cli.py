from pathlib import Path

from model import Call, Json, Step
from program import KEY, Program


class GeminiCli(Program):
    name = "gemini-cli"
    package = "@google/gemini-cli@0.72.0"
    executable = "gemini"

    def configure(self) -> None:
        self.home.environment |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": KEY}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        self.write_settings(".gemini/settings.json", settings)

    def command(self, prompt: str) -> list[str]:
        return ["gemini", "--model", "gemini-2.5-pro", "--yolo", "--prompt", prompt]

    def steps_to_write(self, file: Path, text: str) -> list[Step]:
        return [Call("write_file", {"file_path": str(file), "content": text})]

    def steps_to_replace(self, file: Path, old: str, new: str) -> list[Step]:
        return [Call("replace", {"file_path": file.name, "instruction": "Edit", "old_string": old, "new_string": new})]

    def steps_to_run(self, command: str) -> list[Step]:
        return [Call("run_shell_command", {"command": command})]

    def steps_to_use(self, tool: str, arguments: Json) -> list[Step]:
        return [Call(f"mcp_whydex_{tool}", arguments)]
