"""Measures the Python client beside the Rust client and CuPy, and prints the rows as JSON.

Each round measures Python and then runs `remgpu bench` on the same server. A row's value and its
baselines are medians over the rounds, and its spread is the lowest and highest round.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

import remgpu
from remgpu import blas

# The same work as in src/latency.rs and src/transfer.rs.
LENGTH = 1024
ROUND_TRIPS = 5001
PIPELINED_CALLS = 10_000
PIPELINED_RUNS = 9
TRANSFER_RUNS = 5

# Small whole numbers, whose sums are exact in float32.
HOST_X, HOST_Y = np.random.default_rng(1).integers(-8, 9, (2, LENGTH)).astype(np.float32)
ALPHA = 0.5

# Each row's unit, and the row of `remgpu bench` that is its `rust` baseline.
ROWS = {
    "python/round-trip": ("us", "round-trip"),
    "python/pipelined": ("us", "pipelined"),
    "python/pipelined-unfused": ("us", "pipelined-unfused"),
    "python/upload": ("GB/s", "upload"),
    "python/download": ("GB/s", "download"),
    "python/upload-new": ("GB/s", None),
    "python/download-new": ("GB/s", None),
}
# Each part of the benchmark, with the filter that has `remgpu bench` measure its baselines.
PARTS = {"round-trip": "round-trip", "pipelined": "pipelined", "transfers": "load"}


def median_seconds(runs: int, work: Callable[[], object]) -> float:
    """Over `runs` runs, after one that warms up. Freeing a run's result is not timed."""
    seconds = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
        del result
    return statistics.median(seconds[1:])


def check(what: str, found: object, expected: object) -> None:
    if not np.array_equal(np.asarray(found), np.asarray(expected)):
        raise SystemExit(f"{what} differs from NumPy's")


def round_trip_micros(gpu: remgpu.Context) -> float:
    x = gpu.asarray(HOST_X)
    y = gpu.asarray(HOST_Y)
    seconds = median_seconds(ROUND_TRIPS, lambda: blas.dot(x, y))
    check("a dot", blas.dot(x, y), HOST_X @ HOST_Y)
    return seconds * 1e6


def micros_per_call(run: Callable[[], None], download: Callable[[], NDArray[Any]]) -> float:
    """`run` resets y, adds ALPHA x to it PIPELINED_CALLS times, and waits."""
    seconds = median_seconds(PIPELINED_RUNS, run)
    check("a sum of axpys", download(), HOST_Y + PIPELINED_CALLS * ALPHA * HOST_X)
    return seconds * 1e6 / PIPELINED_CALLS


def pipelined_micros(gpu: remgpu.Context) -> float:
    x = gpu.asarray(HOST_X)
    y = gpu.asarray(HOST_Y)

    def run() -> None:
        y[:] = HOST_Y
        for _ in range(PIPELINED_CALLS):
            blas.axpy(x, y, a=ALPHA)
        gpu.synchronize()

    return micros_per_call(run, y.numpy)


def cupy_micros() -> float:
    """The same axpy, as one call of a CuPy kernel that writes in place."""
    import cupy

    axpy = cupy.ElementwiseKernel("float32 a, float32 x", "float32 y", "y += a * x", "axpy")
    alpha = np.float32(ALPHA)
    x = cupy.asarray(HOST_X)
    y = cupy.asarray(HOST_Y)

    def run() -> None:
        y.set(HOST_Y)
        for _ in range(PIPELINED_CALLS):
            axpy(alpha, x, y)
        cupy.cuda.Device().synchronize()

    return micros_per_call(run, y.get)


def transfer_rates(gpu: remgpu.Context, size: int) -> dict[str, float]:
    """As in Rust, both ends of a transfer exist already. The `-new` rows make the receiving one."""
    sent = np.frombuffer(np.random.default_rng(0).bytes(size), np.uint8).copy()
    received = np.zeros_like(sent)
    on_device = gpu.zeros(size, np.uint8)

    def rate(work: Callable[[], object]) -> float:
        return size / median_seconds(TRANSFER_RUNS, work) / 1e9

    def upload() -> None:
        on_device[:] = sent

    rates = {
        "python/upload": rate(upload),
        "python/download": rate(lambda: on_device.numpy(out=received)),
        "python/upload-new": rate(lambda: gpu.asarray(sent)),
        "python/download-new": rate(on_device.numpy),
    }
    check("a download", received, sent)
    check("a new array's download", gpu.asarray(sent), sent)
    return rates


def measure_python(
    part: str, client: remgpu.Client, device: remgpu.Device, size: int
) -> dict[str, float]:
    with client.context(device) as gpu:
        if part == "round-trip":
            return {"python/round-trip": round_trip_micros(gpu)}
        if part == "transfers":
            return transfer_rates(gpu, size)
        with client.context(device, fusion=False) as unfused:
            return {
                "python/pipelined": pipelined_micros(gpu),
                "python/pipelined-unfused": pipelined_micros(unfused),
            }


def measure_rust(
    part: str, binary: str, url: str, device: remgpu.Device, size: int
) -> dict[str, float]:
    options = ["--server", url, "--device", str(device.index), "--vector-size", str(size)]
    command = [binary, "bench", "--json", PARTS[part], *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"remgpu bench failed: {done.stderr}")
    return {row["name"]: row["value"] for row in json.loads(done.stdout)["rows"]}


@contextmanager
def own_server(binary: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as state:
        command = [binary, "serve", "--listen", "127.0.0.1:0", "--state-dir", state]
        environment = {"RUST_LOG": "warn", **os.environ}
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        try:
            line = server.stdout.readline() if server.stdout else ""
            if not line.startswith("listening on "):
                raise SystemExit("the server did not start")
            yield f"http://{line.split()[-1]}"
        finally:
            server.terminate()
            server.communicate()


def measure(arguments: argparse.Namespace, url: str) -> dict[str, object]:
    client = remgpu.connect(url)
    with client.context(arguments.device) as gpu:
        device = gpu.device
    size = arguments.mib << 20
    values: defaultdict[str, list[float]] = defaultdict(list)
    baselines: dict[str, defaultdict[str, list[float]]] = {name: defaultdict(list) for name in ROWS}
    for part, number in product(arguments.only, range(1, arguments.rounds + 1)):
        print(f"{part}, round {number} of {arguments.rounds}", file=sys.stderr)
        python = measure_python(part, client, device, size)
        rust = measure_rust(part, arguments.binary, url, device, size)
        for name, value in python.items():
            values[name].append(value)
            if rust_name := ROWS[name][1]:
                baselines[name]["rust"].append(rust[rust_name])
    # Last, so that this process has no CUDA context of its own during the other rows.
    if device.backend == "cuda" and "pipelined" in arguments.only and not arguments.no_cupy:
        cupy = [cupy_micros() for _ in range(arguments.rounds)]
        baselines["python/pipelined"]["cupy"] = cupy
        baselines["python/pipelined-unfused"]["cupy"] = cupy
    rows = [
        {
            "name": name,
            "unit": ROWS[name][0],
            "value": statistics.median(values[name]),
            "spread": [min(values[name]), max(values[name])],
            "baselines": {key: statistics.median(each) for key, each in baselines[name].items()},
        }
        for name in values
    ]
    return {"device": device.name, "rows": rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="(default: all)")
    parser.add_argument("--binary", default="remgpu", help="the program (default: from the PATH)")
    parser.add_argument("--server", help="its URL (default: start one)")
    parser.add_argument("--device", help="an index, cuda, opencl or cpu (default: the best)")
    parser.add_argument("--mib", type=int, default=1024, help="a transfer's size (default: 1024)")
    parser.add_argument("--rounds", type=int, default=3, help="how many (default: 3)")
    parser.add_argument("--no-cupy", action="store_true", help="for a host without CuPy or a card")
    arguments = parser.parse_args()
    if arguments.mib < 1 or arguments.rounds < 1:
        parser.error("--mib and --rounds must be at least 1")
    server = nullcontext(arguments.server) if arguments.server else own_server(arguments.binary)
    try:
        with server as url:
            print(json.dumps(measure(arguments, url), indent=2))
    except (remgpu.Error, OSError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
