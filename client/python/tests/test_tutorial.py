"""Runs docs/tutorial.md on one host, less the `shell` blocks, which build, copy or need a GPU."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

from support.server import BINARY

PAGE = Path(__file__).parents[3] / "docs/tutorial.md"


def test_the_tutorial_goes_as_the_page_says(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL))
    script = script.replace("$(hostname --fqdn)", "localhost").replace("0.0.0.0", "127.0.0.1")
    script = "trap 'kill $!' EXIT\n" + script.replace("50051", str(port))
    path = [Path(BINARY).parent, Path(sys.executable).parent, os.environ["PATH"]]
    variables = os.environ | {"PATH": ":".join(map(str, path)), "REMGPU__DEVICES": "['cpu']"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("3.14 on ")
    assert re.search(r"^research +pi ", done.stdout, re.MULTILINE), done.stdout
