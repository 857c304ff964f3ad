"""Lets the Python tests run the Go programs that read their files."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
import torch

# The workers talk over loopback, and nothing else uses the network.
os.environ.update(GLOO_SOCKET_IFNAME="lo", HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")


@pytest.fixture(scope="session")
def report(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Any]:
    """report("diagnose", *arguments) is the last object that it prints with -json."""
    programs = tmp_path_factory.mktemp("programs")

    def run(name: str, *arguments: object) -> Any:
        if not (programs / name).exists():
            build = ["go", "build", "-o", str(programs), f"./{name}"]
            subprocess.run(build, cwd=Path(__file__).parents[2], check=True, timeout=600)
        command = [str(programs / name), "-json", *map(str, arguments)]
        output = subprocess.check_output(command, text=True, timeout=60)
        return json.loads(output[output.rfind("\n{") + 1 :])

    return run


@pytest.fixture
def log(tmp_path: Path) -> Path:
    torch.manual_seed(0)
    return tmp_path / "log.jsonl"


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("workers")
