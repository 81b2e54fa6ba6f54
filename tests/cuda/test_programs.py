"""Unmodified programs on a real GPU: each runs directly and through a server, and the two agree."""

import math
import os
import signal
import subprocess

import pytest

from support import (
    HERE,
    LIBRARIES,
    SMALL_QUOTA,
    Proxy,
    both_ways,
    finish,
    result_of,
    servers,
    start,
    start_workload,
)


def built(folder, source, *options):
    program = folder / "program"
    subprocess.run(["nvcc", "-arch=native", "-o", program, HERE / source, *options], check=True)
    return program


def test_a_c_program_calls_each_level_1_routine(tmp_path):
    program = built(tmp_path, "blas.c", "-cudart", "shared", "-lcublas", "-lcublasLt")
    command = [
        "env",
        f"LD_LIBRARY_PATH={':'.join([*LIBRARIES, os.environ.get('LD_LIBRARY_PATH', '')])}",
        program,
    ]
    direct = finish(start(command)).splitlines()
    assert finish(start([program], "team")).splitlines() == direct
    routines = direct[: direct.index("other forms")]
    assert len({line.split()[0] for line in routines}) == 54
    assert all(line.split()[1] == "0" for line in routines)


@pytest.mark.parametrize("default_stream", ["legacy", "per-thread"])
def test_the_runtime_does_what_nvidias_does(tmp_path, default_stream):
    options = ["-cudart", "shared", "-lcurand", "-lcufft", f"--default-stream={default_stream}"]
    program = built(tmp_path, "runtime.cu", *options)
    direct = finish(start([program])).splitlines()
    remote = finish(start([program], "team")).splitlines()
    # A kernel's text all arrives on standard output.
    assert len([line for line in remote if "`number == 0` failed" in line]) == 1
    assert [line for line in remote if "`number == 0` failed" not in line] == direct
    assert "a kernel says 42" in direct


def test_a_static_runtime_is_told_what_to_do(tmp_path):
    process = start([built(tmp_path, "blas.c", "-lcublas", "-lcublasLt")], "team")
    assert "-cudart shared" in process.communicate(timeout=60)[1]
    assert process.returncode == 1


@pytest.mark.parametrize(
    "name",
    [
        "first_sum",
        "generate",
        "layers",
        "libraries",
        "loading",
        "graphs",
        "triton_kernel",
        "numba_kernel",
        "extension",
        "fail_an_assertion",
    ],
)
def test_gives_the_same_result(name):
    direct, remote = both_ways(name)
    assert remote == direct
    assert direct


def test_training_gives_the_same_bits_even_when_its_connection_is_cut():
    proxy = Proxy(servers()[0], cut_after=3_000_000)
    places = [{}, {"tenant": "team"}, {"tenant": "team", "server": proxy.url}]
    runs = [start_workload("gpt2_deterministic", **where) for where in places]
    direct, remote, resumed = map(result_of, runs)
    assert len(set(direct)) == 100
    assert remote == direct
    assert resumed == direct
    assert proxy.cuts >= 20


@pytest.mark.parametrize("name", ["resnet50", "gpt2_bfloat16", "gpt2_compiled"])
def test_trains(name):
    direct, remote = both_ways(name)
    assert all(map(math.isfinite, remote))
    assert remote[-1] < remote[0]
    # Attention's gradient in bfloat16 is summed in no fixed order.
    assert remote == (pytest.approx(direct, rel=1e-3) if name == "gpt2_bfloat16" else direct)


def test_a_full_quota_raises_at_once_and_the_program_goes_on():
    found = result_of(start_workload("fill_the_quota", tenant="small"))
    assert found["total"] == SMALL_QUOTA
    assert found["free"] < 32 << 20
    assert found["zeros"]
    assert found["sums"] == pytest.approx([144**2 * 8 * 900] * 3, rel=1e-3)


def test_nvml_shows_the_tenants_own_memory():
    found = result_of(start_workload("watch", tenant="watched"))
    memory = [SMALL_QUOTA, True]
    assert found == {"name": True, "memory": memory, "processes": [True], "temperature": True}


def test_two_servers_are_two_devices():
    where = {"tenant": "team", "server": ",".join(servers()), "options": ["--device", "all"]}
    assert result_of(start_workload("two_devices", **where)) == [2, True, [36, 36]]


def test_ctrl_c_reaches_the_program():
    process = start_workload("spin", tenant="team")
    assert process.stdout.readline() == "spinning\n"
    process.send_signal(signal.SIGINT)
    assert result_of(process) == "interrupted"
