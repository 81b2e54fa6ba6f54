"""Starts two servers on this host's GPU: once, also when pytest-xdist runs tests side by side."""

import json
import os
import tempfile
from pathlib import Path

from support import REMGPU, start_server

SERVERS = "REMGPU_TEST_CUDA_SERVERS"


def pytest_configure(config):
    if SERVERS in os.environ:
        return
    home = tempfile.TemporaryDirectory()
    config.add_cleanup(home.cleanup)
    urls = []
    for name in ("first", "second"):
        server, url = start_server(REMGPU, Path(home.name), name)
        config.add_cleanup(server.wait)
        config.add_cleanup(server.kill)
        urls.append(url)
    os.environ[SERVERS] = json.dumps(urls)
