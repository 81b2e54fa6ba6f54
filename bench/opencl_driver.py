#!/usr/bin/env python3
"""Measures the OpenCL driver: the same programs, run directly and under `remgpu run`.

It starts a server on this machine, and prints its rows as `remgpu bench --json` does.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Row = dict[str, Any]
CLPEAK_TESTS = {"--global-bandwidth": ("bandwidth", "GB/s"), "--compute-sp": ("compute", "GFLOPS")}


def output(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def server(remgpu: str, state: str) -> Iterator[str]:
    """The URL of one that serves only OpenCL devices."""
    options = ["--listen", "127.0.0.1:0", "--devices", "opencl", "--state-dir", state]
    command = [remgpu, "serve", "--exit-with-parent", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield "http://" + process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def row(name: str, unit: str, remote: list[float], local: list[float]) -> Row:
    return {
        "name": f"opencl/{name}",
        "unit": unit,
        "value": statistics.median(remote),
        "spread": [min(remote), max(remote)],
        "baselines": {"local": statistics.median(local)},
    }


def fields(command: list[str]) -> dict[str, str]:
    """Each line of the latency program is a name and its value."""
    return dict(line.split(" ", 1) for line in output(command).splitlines())


def peak(command: list[str]) -> float:
    """The best of clpeak's widths of vector."""
    return max(map(float, re.findall(r"float\d*\s*:\s*([\d.]+)", output(command))))


def measure(run: list[str], latency: str, clpeak: str, repeats: int) -> dict[str, Any]:
    local = fields([latency])
    remote = fields([*run, latency])
    if local["device"] != remote["device"]:
        raise SystemExit(f"{local['device']} is local, but the server has {remote['device']}")
    rows = []
    for name in ["round-trip", "pipelined"]:
        samples = [[float(time) for time in side[name].split()] for side in [remote, local]]
        rows.append(row(name, "us", *samples))
    for option, (name, unit) in CLPEAK_TESTS.items() if repeats else ():
        test = [clpeak, option, "--device", "0", "--platform"]
        pairs = [
            (peak([*run, *test, "0"]), peak([*test, local["platform"]])) for _ in range(repeats)
        ]
        rows.append(row(f"clpeak-{name}", unit, *map(list, zip(*pairs, strict=True))))
    return {"device": local["device"], "rows": rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("remgpu", help="the command, with libremgpu_opencl.so beside it")
    parser.add_argument("--latency", help="opencl_latency.c, for a host that cannot compile it")
    parser.add_argument("--clpeak", default="clpeak", help="that program")
    parser.add_argument("--repeats", type=int, default=3, help="how often to run clpeak")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, server(arguments.remgpu, scratch) as url:
        latency = arguments.latency or f"{scratch}/latency"
        if not arguments.latency:
            source = Path(__file__).with_name("opencl_latency.c")
            output(["cc", "-O2", "-o", latency, str(source), "-lOpenCL"])
        run = [arguments.remgpu, "--server", url, "run", "--"]
        print(json.dumps(measure(run, latency, arguments.clpeak, arguments.repeats), indent=2))


if __name__ == "__main__":
    main()
