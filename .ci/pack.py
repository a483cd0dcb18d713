#!/usr/bin/env python3
"""Makes an archive beside a wheel, of its binary, the man page, the completions and the docs. It runs the binary."""

import argparse
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
# Each has the name under which its shell looks for it.
COMPLETIONS = {
    "bash": "whydex.bash",
    "elvish": "whydex.elv",
    "fish": "whydex.fish",
    "powershell": "_whydex.ps1",
    "zsh": "_whydex",
}


def extract_binary(wheel: Path, folder: Path) -> Path:
    with zipfile.ZipFile(wheel) as contents:
        [member] = [name for name in contents.namelist() if ".data/scripts/whydex" in name]
        binary = folder / Path(member).name
        binary.write_bytes(contents.read(member))
    binary.chmod(0o755)
    return binary


def save_output(command: list[str | Path], file: Path) -> None:
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(subprocess.check_output(command))


def pack(wheel: Path, target: str) -> str:
    version = wheel.name.split("-")[1]
    name = f"whydex-{version}-{target}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, name)
        folder.mkdir()
        binary = extract_binary(wheel, folder)
        save_output([binary, "man"], folder / "man/whydex.1")
        for shell, file in COMPLETIONS.items():
            save_output([binary, "completions", shell], folder / "completions" / file)
        for file in ["CHANGELOG.md", "LICENSE", "LICENSE-SCOWL", "README.md"]:
            shutil.copy(PACKAGE / file, folder)
        for subfolder in ["docs", "sample"]:
            shutil.copytree(PACKAGE / subfolder, folder / subfolder)
        kind = "zip" if binary.suffix == ".exe" else "gztar"
        return shutil.make_archive(str(wheel.resolve().with_name(name)), kind, scratch, name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("target", help="what it was built for, such as aarch64-apple-darwin")
    arguments = parser.parse_args()
    print(pack(arguments.wheel, arguments.target))
