"""What the tests need of an agent's program. Each other file here has one, and the tests find it by itself."""

import json
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from home import Home, write
from mock_chat import ChatModel
from model import Json, Step

KEY = "made-up-key"


class Program(ABC):
    # What whydex calls the agent, and its part of `setup`.
    name: str
    # The version that npm installs, and the command that it brings.
    package: str
    executable: str
    has_prompt_hook = True

    def __init__(self, home: Home, model: ChatModel) -> None:
        self.home = home
        self.model = model
        node = shutil.which("node")
        assert node, "The programs are started by Node.js"
        home.put_on_path(Path(node))
        home.put_on_path(Path(os.environ["AGENTS"], self.executable))
        self.configure()

    def turn(self, repository: Path, prompt: str, steps: Sequence[Step] = (), answer: str = "Done.") -> str:
        """Returns all that the program sent to the model, as JSON."""
        self.model.play([*steps, answer])
        printed = self.home.run(*self.command(prompt), cwd=repository)
        assert answer in printed, printed
        return json.dumps(self.model.requests, ensure_ascii=False)

    def write_settings(self, path: str, settings: Json) -> None:
        write(self.home.folder / path, json.dumps(settings, indent=2) + "\n")

    @abstractmethod
    def configure(self) -> None:
        """Points it at the mock, and turns off its telemetry and its checks for updates."""

    @abstractmethod
    def command(self, prompt: str) -> list[str]:
        """Takes one turn, in which every tool is allowed."""

    @abstractmethod
    def steps_to_write(self, file: Path, text: str) -> list[Step]: ...

    @abstractmethod
    def steps_to_replace(self, file: Path, old: str, new: str) -> list[Step]: ...

    @abstractmethod
    def steps_to_run(self, command: str) -> list[Step]: ...

    @abstractmethod
    def steps_to_use(self, tool: str, arguments: Json) -> list[Step]:
        """Calls one of whydex's MCP tools."""
