"""Servers, proxies, and running a program directly and through `remgpu run`."""

import contextlib
import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import nvidia

HERE = Path(__file__).parent
REMGPU = os.environ.get("REMGPU_TEST_BINARY", "remgpu")
# The server must have the libraries that a direct run uses, for the two to agree to the bit.
LIBRARIES = [str(path) for root in nvidia.__path__ for path in sorted(Path(root).glob("cu*/lib"))]
SMALL_QUOTA = 4 << 30
TENANTS = {
    "team": "",
    "second": "",
    "third": "",
    "small": f"quota.device_memory = {SMALL_QUOTA}",
    "watched": f"quota.device_memory = {SMALL_QUOTA}",
    # Its killed programs keep their memory until their leases lapse.
    "rogue": f"quota.device_memory = {4 * SMALL_QUOTA}",
}


def start_server(binary, home, name):
    lines = [f"workers = {{ max = 40, cuda_library_paths = {LIBRARIES} }}"]
    for tenant, settings in TENANTS.items():
        digest = hashlib.sha256(token(tenant).encode()).hexdigest()
        lines += [f"[tenants.{tenant}]", f"tokens = ['sha256:{digest}']", settings]
    config = home / "config" / f"{name}.toml"
    config.parent.mkdir(exist_ok=True)
    config.write_text("\n".join([f"kernel_cache = '{home / 'kernels'}'", *lines]))
    options = ["--listen", "127.0.0.1:0", "--devices", "cuda:0", "--exit-with-parent"]
    command = [binary, "serve", "--config", config, "--state-dir", home / name, *options]
    with Path(os.environ.get("REMGPU_TEST_LOGS", home), f"{name}.log").open("w") as log:
        server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
    return server, "http://" + server.stdout.readline().split()[-1]


def token(tenant):
    return f"secret-of-{tenant}"


def servers():
    return json.loads(os.environ["REMGPU_TEST_CUDA_SERVERS"])


def start(command, tenant=None, server=None, options=()):
    """Starts a program: directly, or with a tenant through a server."""
    variables = dict(os.environ)
    if tenant:
        variables.update(REMGPU_SERVER=server or servers()[0], REMGPU_TOKEN=token(tenant))
        command = [REMGPU, "run", *options, "--", *command]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=variables, **pipes)


def finish(process, seconds=400):
    try:
        stdout, stderr = process.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        process.kill()
        stdout, stderr = process.communicate()
    print(stderr[-3000:], file=sys.stderr)
    assert process.returncode == 0, stdout[-2000:]
    return stdout


def start_workload(name, **where):
    return start([sys.executable, HERE / "workloads.py", *name.split()], **where)


def result_of(process):
    """Also checks that only a direct run has touched the driver."""
    printed = json.loads(finish(process).splitlines()[-1])
    assert printed["touches_the_driver"] == (process.args[0] != REMGPU)
    return printed["result"]


def both_ways(name):
    runs = [start_workload(name), start_workload(name, tenant="team")]
    return [result_of(run) for run in runs]


class Proxy:
    """Stands between a client and a server, and cuts a connection after each so many bytes."""

    def __init__(self, url, cut_after):
        self.cuts = 0
        self._server = ("127.0.0.1", int(url.rsplit(":", 1)[1]))
        self._cut_after = cut_after
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            client = self._listener.accept()[0]
            server = socket.create_connection(self._server)
            for ends in ((client, server), (server, client)):
                ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, target):
        left = self._cut_after
        with contextlib.suppress(OSError):
            while left and (data := source.recv(min(left, 1 << 20))):
                target.sendall(data)
                left -= len(data)
        self.cuts += left == 0
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
