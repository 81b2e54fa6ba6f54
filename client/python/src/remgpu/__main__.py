"""`python -m remgpu run`: the same as `remgpu run`, from the wheel alone."""

import argparse
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from remgpu import _core

# Each option's variable, and what the file holds.
FILES = {
    "--token-file": ("REMGPU_TOKEN_FILE", "the token"),
    "--ca-file": ("REMGPU_CA_FILE", "the authority of the server's certificate"),
    "--cert-file": ("REMGPU_CERT_FILE", "this client's certificate, for mutual TLS"),
    "--key-file": ("REMGPU_KEY_FILE", "that certificate's key"),
}


def label(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("give KEY=VALUE")
    return key, value


def regular_file(text: str) -> str:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} must be a file, which each process can read")
    # The program may change its directory.
    return str(Path(text).absolute())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m remgpu")
    about = "Run a CUDA or OpenCL program on a server's GPU"
    run = parser.add_subparsers(dest="action", required=True).add_parser(
        "run", help=about, description=about, allow_abbrev=False
    )
    run.add_argument("--device", help="an index, several with commas, or all")
    run.add_argument("--label", action="append", default=[], type=label, metavar="KEY=VALUE")
    run.add_argument("--stats", action="store_true", help="end with a table of the CUDA calls")
    run.add_argument("--server", metavar="URL", help="default: $REMGPU_SERVER")
    for option, (variable, content) in FILES.items():
        help_text = f"{content}; default: ${variable}"
        run.add_argument(option, dest=variable, type=regular_file, metavar="FILE", help=help_text)
    run.add_argument("command", nargs=argparse.REMAINDER, metavar="-- PROGRAM ...")
    arguments = parser.parse_args()
    if arguments.command[:1] == ["--"]:
        del arguments.command[0]
    if not arguments.command:
        run.error("name a program")
    return arguments


def pass_on_connection(arguments: argparse.Namespace) -> None:
    if arguments.server:
        os.environ["REMGPU_SERVER"] = arguments.server
    if arguments.REMGPU_TOKEN_FILE:
        os.environ.pop("REMGPU_TOKEN", None)
    for variable, _ in FILES.values():
        if path := getattr(arguments, variable):
            os.environ[variable] = path


def main() -> NoReturn:
    arguments = parse_arguments()
    if sys.platform != "linux":
        sys.exit("error: the drop-in libraries are for Linux")
    pass_on_connection(arguments)
    libraries = str(Path(__file__).with_name("lib"))
    choices = (arguments.device, arguments.label, arguments.stats)
    try:
        os.environ.update(_core.dropin_environment(libraries, *choices))
    except OSError as cause:
        sys.exit(f"error: {cause}")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(arguments.command[0], arguments.command)
    except (OSError, ValueError) as cause:
        sys.exit(f"error: cannot run {arguments.command[0]}: {cause}")


if __name__ == "__main__":
    main()
