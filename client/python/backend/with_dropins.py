"""The package's build backend: maturin, after cargo has built the drop-in libraries.

maturin builds one native library, and `python -m remgpu run` needs two more.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import *  # noqa: F403 (the hooks that stay as they are)

PACKAGES = ("remgpu-cuda", "remgpu-opencl")
# Hooks run in the directory of pyproject.toml.
SOURCES = Path("../../dropin")
TARGET = Path("src/remgpu/lib")

Settings = Mapping[str, Any] | None


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    build_dropins(config_settings)
    return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    build_dropins(config_settings)
    return str(maturin.build_editable(wheel_directory, config_settings, metadata_directory))


def build_dropins(settings: Settings) -> None:
    shutil.rmtree(TARGET, ignore_errors=True)
    # They are for Linux, and a source distribution does not have their code.
    if sys.platform != "linux" or not SOURCES.is_dir():
        return
    asked = re.search(r"--profile[ =](\S+)", " ".join(maturin.get_maturin_pep517_args(settings)))
    command = [os.environ.get("CARGO", "cargo"), "build", "--locked", "--lib"]
    command += ["--profile", asked[1] if asked else "release"]
    command += ["--message-format", "json-render-diagnostics"]
    command += [f"--package={package}" for package in PACKAGES]
    report = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    TARGET.mkdir()
    for message in map(json.loads, report.splitlines()):
        if message["reason"] == "compiler-artifact" and "cdylib" in message["target"]["kind"]:
            library = Path(message["filenames"][0])
            subprocess.run(["strip", "-o", TARGET / library.name, library], check=True)
