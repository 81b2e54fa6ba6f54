"""`python -m remgpu run`, with the drop-in libraries that the wheel carries."""

import json
import os
import signal
import subprocess
import sys

import pytest

PLATFORM = """
import ctypes
opencl = ctypes.CDLL("libOpenCL.so.1")
platform = ctypes.c_void_p()
assert opencl.clGetPlatformIDs(1, ctypes.byref(platform), None) == 0
name = ctypes.create_string_buffer(100)
opencl.clGetPlatformInfo(platform, 0x902, ctypes.c_size_t(100), name, None)
devices = ctypes.c_uint()
opencl.clGetDeviceIDs(platform, ctypes.c_ulong(0xFFFFFFFF), 0, None, ctypes.byref(devices))
print(name.value.decode(), devices.value > 0)
"""


def run(*arguments, **options):
    command = [sys.executable, "-m", "remgpu", "run", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_an_opencl_program_sees_the_servers_devices(server):
    done = run("--server", server.url, "--", sys.executable, "-c", PLATFORM)
    assert done.stdout == "remgpu True\n", done.stderr


def test_a_cuda_program_is_told_that_the_server_has_no_such_device(start_server):
    program = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    done = run("--server", start_server().url, sys.executable, "-c", program)
    assert done.stdout == "100\n", done.stderr
    assert done.stderr.startswith("remgpu: ")
    assert "CUDA device" in done.stderr


def test_choices_reach_the_program_and_its_own_options_stay_its_own(tmp_path):
    (tmp_path / "token").write_text("secret")
    program = "import json, os, sys; print(json.dumps([dict(os.environ), sys.argv[1:]]))"
    options = ["--token-file", "token", "--device", "all", "--label", "a=b=c", "--stats"]
    command = [sys.executable, "-c", program, "--device", "--", "x"]
    done = run(*options, "--", *command, cwd=tmp_path, env=os.environ | {"REMGPU_TOKEN": "old"})
    variables, arguments = json.loads(done.stdout)
    assert arguments == ["--device", "--", "x"]
    assert "REMGPU_TOKEN" not in variables
    assert variables["REMGPU_TOKEN_FILE"] == str(tmp_path / "token")
    assert (variables["REMGPU_DEVICE"], variables["REMGPU_LABELS"]) == ("all", "a=b=c")
    assert variables["REMGPU_STATS"] == "1"


def test_the_exit_status_and_signals_are_the_programs():
    assert run("sh", "-c", "exit 7").returncode == 7
    assert run("sh", "-c", "kill -PIPE $$").returncode == -signal.SIGPIPE


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name a program"),
        (["no-such-program"], "cannot run no-such-program"),
        (["--label", "a", "true"], "KEY=VALUE"),
        (["--device", "first", "true"], "first"),
        (["--ca-file", "absent.pem", "true"], "absent.pem"),
    ],
)
def test_mistakes_are_named(arguments, cause):
    done = run(*arguments)
    assert done.returncode != 0
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
