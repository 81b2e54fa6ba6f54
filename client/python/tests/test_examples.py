"""The examples on arrays, each as a program of its own."""

import os
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(server, name, *arguments):
    environment = {**os.environ, "REMGPU_SERVER": server.url}
    command = [sys.executable, EXAMPLES / name, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_poisson_is_solved(start_server):
    solved = run(start_server(), "poisson.py", "--side", "40")
    assert solved.returncode == 0, solved.stderr
    assert "converged after" in solved.stdout


def test_embeddings_are_searched_by_another_process(start_server):
    server = start_server()
    assert "UNKNOWN_NAME" in run(server, "search.py", "query", "3").stderr
    assert "published 1797" in run(server, "search.py", "publish").stdout
    found = run(server, "search.py", "query", "3", "14").stdout.splitlines()
    assert [line.split(" show ")[1] for line in found] == ["[3 3 3 3 3]", "[4 4 4 4 4]"]
