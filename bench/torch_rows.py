"""Measures unmodified PyTorch under `remgpu run` beside direct runs, and prints the rows as JSON.

It starts a server of its own on this host's first GPU. The two runs of a program take turns, in
the order ABBA. A row's value and its baseline are medians over the turns, and its spread is the
lowest and the highest turn.
"""

import argparse
import asyncio
import contextlib
import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import nvidia

import remgpu
import remgpu.blas

PROGRAMS = Path(__file__).with_name("torch_programs.py")
UNITS = {
    "resnet50": "ms",
    "gpt2-train": "ms",
    "gpt2-token": "ms",
    "gpt2-graph": "ms",
    "item": "us",
    "launch": "us",
    "upload": "GB/s",
}
PARTS = [*UNITS, "first-result", "trips", "fair-share"]
WEIGHTS = {"heavy": 3, "light": 1}
# What the proxy adds to a round trip, in seconds.
NEAR, FAR = 0.001, 0.010

Row = dict[str, Any]


class Server:
    """Has the libraries that PyTorch has, and a tenant for each of WEIGHTS."""

    def __init__(self, binary: str, home: Path, cleanup: contextlib.ExitStack) -> None:
        self.binary = binary
        self.cleanup = cleanup
        self.home = home
        paths = [str(path) for root in nvidia.__path__ for path in Path(root).glob("cu*/lib")]
        lines = [f"workers = {{ warm = 2, cuda_library_paths = {paths} }}"]
        for name, weight in WEIGHTS.items():
            token = hashlib.sha256(name.encode()).hexdigest()
            lines.append(f"tenants.{name} = {{ tokens = ['sha256:{token}'], weight = {weight} }}")
        (home / "remgpu.toml").write_text("\n".join(lines))
        options = ["--listen", "127.0.0.1:0", "--devices", "cuda:0", "--exit-with-parent"]
        files = ["--config", str(home / "remgpu.toml"), "--state-dir", str(home / "state")]
        process = self.spawn([binary, "serve", *options, *files], {"RUST_LOG": "warn"})
        self.url = "http://" + read_line(process).split()[-1]

    def spawn(self, command: list[str], variables: dict[str, str]) -> subprocess.Popen[str]:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen(command, env=os.environ | variables, text=True, **pipes)
        self.cleanup.callback(process.kill)
        return process

    def variables(self, tenant: str, url: str = "") -> dict[str, str]:
        cache = str(self.home / "cache")
        return {"REMGPU_SERVER": url or self.url, "REMGPU_TOKEN": tenant, "XDG_CACHE_HOME": cache}

    def start(self, name: str, tenant: str = "", url: str = "") -> "Program":
        """Directly, unless a tenant is named."""
        command = [sys.executable, str(PROGRAMS), name.replace("-", "_")]
        if not tenant:
            return Program(self.spawn(command, {}))
        return Program(self.spawn([self.binary, "run", *command], self.variables(tenant, url)))


def read_line(process: subprocess.Popen[str]) -> str:
    line = process.stdout.readline() if process.stdout else ""
    if not line:
        raise SystemExit(f"{process.args!r} has ended")
    return line


class Program:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.is_ready = False
        self.measured: list[float] = []

    def ready(self) -> "Program":
        if not self.is_ready:
            read_line(self.process)
        self.is_ready = True
        return self

    def measure(self) -> float:
        self.ready()
        print(file=self.process.stdin, flush=True)
        self.measured.append(float(read_line(self.process)))
        return self.measured[-1]

    def end(self) -> None:
        self.process.communicate()


class SlowLink:
    """A proxy that holds data back for half of `delay` in each direction."""

    def __init__(self, url: str) -> None:
        self.delay = 0.0
        self.port = int(url.rsplit(":", 1)[1])
        loop = asyncio.new_event_loop()
        listener = loop.run_until_complete(asyncio.start_server(self.accept, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
        await asyncio.gather(self.relay(reader, far_writer), self.relay(far_reader, writer))

    async def relay(self, source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
        waiting: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def pass_on() -> None:
            while (entry := await waiting.get())[1]:
                # The loop's timers are only good to a millisecond.
                while time.monotonic() < entry[0]:
                    await asyncio.sleep(0)
                target.write(entry[1])
            target.close()

        passing = asyncio.create_task(pass_on())
        with contextlib.suppress(ConnectionError):
            while data := await source.read(1 << 20):
                waiting.put_nowait((time.monotonic() + self.delay / 2, data))
        waiting.put_nowait((0, b""))
        await passing


def row(name: str, unit: str, values: list[float], **baselines: list[float]) -> Row:
    return {
        "name": f"torch/{name}",
        "unit": unit,
        "value": statistics.median(values),
        "spread": [min(values), max(values)],
        "baselines": {label: statistics.median(turns) for label, turns in baselines.items()},
    }


def warm_rows(server: Server, names: list[str], turns: int) -> Iterator[Row]:
    pairs = {name: [server.start(name), server.start(name, "heavy")] for name in names}
    # Nothing is measured until every program has started and warmed up.
    for pair in pairs.values():
        for program in pair:
            program.measure()
    for name, pair in pairs.items():
        found: list[list[float]] = [[], []]
        for turn in range(turns):
            for side in (turn % 2, 1 - turn % 2):
                found[side].append(pair[side].measure())
        yield row(name, UNITS[name], found[1], local=found[0])
        for program in pair:
            program.end()


def first_result(server: Server, turns: int) -> Row:
    """The first remote run only fills the caches. Each later one finds a warm worker."""
    programs = [server.start("first-result", tenant) for tenant in ["heavy", ""] * (turns + 1)]
    times = []
    for program in [program.ready() for program in programs]:
        times.append(program.measure())
        program.end()
        time.sleep(0.8)
    return row("first-result", "ms", times[2::2], local=times[3::2])


def trips(server: Server) -> Iterator[Row]:
    """How much longer something takes over the far link, in units of what that adds."""
    link = SlowLink(server.url)
    names = ["resnet50", "gpt2-train", "gpt2-token"]
    programs = [server.start(name, "heavy", link.url) for name in names]
    for program in programs:
        program.measure()
    # These are second runs, which read what the one above has remembered.
    firsts = [server.start("resnet50-first-step", "heavy", link.url) for _ in range(2)]
    for program in firsts:
        program.ready()
    pairs = [(name, [program] * 2) for name, program in zip(names, programs, strict=True)]
    for name, pair in [*pairs, ("resnet50-first-step", firsts)]:
        times = []
        for program, link.delay in zip(pair, (NEAR, FAR), strict=True):
            times.append(program.measure())
        count = (times[1] - times[0]) / 1e3 / (FAR - NEAR)
        yield row(f"trips/{name}", "round trips", [count], near_ms=times[:1], far_ms=times[1:])
    for program in programs + firsts:
        program.end()


@contextlib.contextmanager
def repeating(work: Callable[[], object]) -> Iterator[None]:
    is_done = threading.Event()

    def repeat() -> None:
        while not is_done.is_set():
            work()

    thread = threading.Thread(target=repeat)
    thread.start()
    yield
    is_done.set()
    thread.join()


def multiplier(server: Server, tenant: str) -> Callable[[], None]:
    """Keeps a shared context busy with products for a good part of a second."""
    gpu = remgpu.connect(server.url, token=tenant).context()
    a, c = (gpu.zeros((2048, 2048), "float32") for _ in range(2))

    def multiply() -> None:
        for _ in range(500):
            remgpu.blas.gemm(1.0, a, a, 0.0, c)
        gpu.synchronize()

    return multiply


def share(server: Server, name: str, loads: list[Callable[[], object]]) -> Row:
    """The heavy tenant's device time over the light one's, in each of three stretches."""
    clients = [remgpu.connect(server.url, token=tenant) for tenant in WEIGHTS]
    readings = []
    with repeating(loads[0]), repeating(loads[1]):
        for _ in range(4):
            time.sleep(1.5)
            readings.append([sum(c.device_seconds for c in each.contexts()) for each in clients])
    ratios = [(end[0] - start[0]) / (end[1] - start[1]) for start, end in pairwise(readings)]
    return row(name, "ratio", ratios, weights=[WEIGHTS["heavy"] / WEIGHTS["light"]])


def fair_shares(server: Server) -> Iterator[Row]:
    heavy, light = (server.start("gpt2-train", tenant) for tenant in WEIGHTS)
    heavy.measure()
    light.measure()
    both = share(server, "fair-share", [heavy.measure, light.measure])
    # The programs' own clocks, which owe nothing to the server's accounts.
    step_ms = [statistics.median(program.measured[1:]) for program in (heavy, light)]
    both["baselines"]["steps"] = step_ms[1] / step_ms[0]
    yield both
    yield share(server, "fair-share-over-shared", [heavy.measure, multiplier(server, "light")])
    yield share(server, "fair-share-under-shared", [multiplier(server, "heavy"), light.measure])


def rows(server: Server, parts: list[str], turns: int) -> Iterator[Row]:
    yield from warm_rows(server, [part for part in parts if part in UNITS], turns)
    if "first-result" in parts:
        yield first_result(server, 3)
    if "trips" in parts:
        yield from trips(server)
    if "fair-share" in parts:
        yield from fair_shares(server)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="remgpu", help="with libremgpu_cuda.so beside it")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--turns", type=int, default=6)
    arguments = parser.parse_args()
    found = []
    with tempfile.TemporaryDirectory() as home, contextlib.ExitStack() as cleanup:
        server = Server(arguments.binary, Path(home), cleanup)
        for each in rows(server, arguments.only, arguments.turns):
            print(json.dumps(each), file=sys.stderr)
            found.append(each)
    name = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader", "--id=0"]
    print(json.dumps({"device": subprocess.check_output(name, text=True).strip(), "rows": found}))


if __name__ == "__main__":
    main()
