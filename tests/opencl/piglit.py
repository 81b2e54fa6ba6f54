#!/usr/bin/env python3
"""Runs piglit's OpenCL tests directly and through remgpu, and compares the two.

It needs Debian's piglit, and a server at REMGPU_SERVER on the device that runs them directly.
It fails unless 98% of those that pass directly pass through remgpu, and lists the rest.
"""

import argparse
import ast
import gzip
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

TARGET = 0.98
TIMEOUT_SECONDS = 600


def commands(piglit: Path) -> dict[str, list[str]]:
    """Every test of the `cl` profile, by name."""
    found = {}
    for test in ElementTree.fromstring(gzip.decompress((piglit / "tests/cl.xml.gz").read_bytes())):
        options = {each.attrib["name"]: ast.literal_eval(each.attrib["value"]) for each in test}
        program, *arguments = options.get("command") or ["cl-program-tester", options["filename"]]
        found[test.attrib["name"]] = [str(piglit / "bin" / program), *arguments]
    return found


def outcome(command: list[str], piglit: Path) -> str:
    """Piglit's word for how it went: pass, fail, warn or skip. Otherwise crash or timeout."""
    try:
        run = subprocess.run(command, cwd=piglit, capture_output=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return "timeout"
    results = re.findall(rb'PIGLIT: \{"result": "(\w+)"', run.stdout)
    return str(results[-1].decode()) if results and run.returncode >= 0 else "crash"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("remgpu", type=Path, help="the command")
    parser.add_argument("--only", default="", help="a pattern for the names of the tests to run")
    parser.add_argument("--every", type=int, default=1, help="take every Nth of the program files")
    parser.add_argument("--direct", type=Path, help="a file that keeps direct results between runs")
    parser.add_argument(
        "--piglit", type=Path, default=next(Path("/usr/lib").glob("*/piglit"), None)
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    piglit: Path = arguments.piglit
    kept: Path | None = arguments.direct
    tests = {name: run for name, run in commands(piglit).items() if re.search(arguments.only, name)}
    from_files = sorted(name for name, run in tests.items() if run[0].endswith("-tester"))
    for name in set(from_files) - set(from_files[:: arguments.every]):
        del tests[name]

    direct = json.loads(kept.read_text()) if kept and kept.exists() else {}
    passed = 0
    lost = []
    for name, command in tests.items():
        if name not in direct:
            direct[name] = outcome(command, piglit)
            if kept:
                kept.write_text(json.dumps(direct, indent=1))
        remote = outcome([str(arguments.remgpu.resolve()), "run", "--", *command], piglit)
        print(f"{direct[name]:8}{remote:8}{name}", flush=True)
        if direct[name] == "pass":
            passed += 1
            lost += [name] * (remote != "pass")

    print(f"{len(tests)} tests; {passed} pass directly, and {passed - len(lost)} of those remotely")
    for name in lost:
        print(f"not remotely: {name}")
    sys.exit(passed == 0 or passed - len(lost) < TARGET * passed)


if __name__ == "__main__":
    main()
