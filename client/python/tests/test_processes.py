"""What a fork, a suspension, a kill and an exit do to a program's contexts."""

import signal
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager

import pytest

from support import eventually

PRELUDE = """
import os, sys, threading, time, warnings
import numpy as np
import remgpu
from remgpu import blas
# Python itself warns of any fork in a process with threads.
warnings.simplefilter("ignore", DeprecationWarning)
client = remgpu.connect(sys.argv[1])
"""


@contextmanager
def program(server, source):
    command = [sys.executable, "-u", "-c", PRELUDE + textwrap.dedent(source), server.url]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(process):
    out, err = process.communicate("\n", timeout=120)
    assert (process.returncode, err) == (0, "")
    return out.splitlines()


def test_a_forked_child_fails_alone_and_can_connect_for_itself(start_server):
    source = """
        gpu = client.context()
        x, large = gpu.asarray([3.0, 4.0]), gpu.asarray(np.ones(1 << 19))
        if os.fork() == 0:
            for touch in [x.numpy, large.numpy, lambda: blas.scal(0, x), client.context]:
                try:
                    touch()
                except remgpu.errors.ForkedError as error:
                    print("fork" in str(error))
            print(remgpu.connect(sys.argv[1]).context().asarray(np.ones(1 << 19)).numpy().sum())
            del x, large
            gpu.close()
            sys.exit()
        print(os.wait()[1], blas.nrm2(x), large.numpy().sum())
    """
    with program(start_server(), source) as process:
        assert output_of(process) == [*["True"] * 4, "524288.0", "0 5.0 524288.0"]


def test_a_suspended_program_keeps_its_arrays_unless_it_asked_for_a_short_lease(start_server):
    source = """
        kept, lost = (client.context(**lease).asarray([5.0]) for lease in [{}, {"lease": 2}])
        print(kept.item() + lost.item())
        input()
        print(kept.item())
        try:
            lost.item()
        except remgpu.errors.ContextLostError as error:
            print(error.reason)
    """
    server = start_server()
    with program(server, source) as process:
        assert process.stdout.readline() == "10.0\n"
        process.send_signal(signal.SIGSTOP)
        eventually(lambda: server.context_count() == 1)
        process.send_signal(signal.SIGCONT)
        assert output_of(process) == ["5.0", "LEASE_EXPIRED"]


def test_silence_keeps_a_context_for_longer_than_a_closed_socket_does(start_server):
    source = """
        x = client.context().asarray([5.0])
        print(x.item())
        input()
        print(x.item())
    """
    server = start_server()
    with program(server, source) as stopped, program(server, source) as killed:
        assert stopped.stdout.readline() == killed.stdout.readline() == "5.0\n"
        stopped.send_signal(signal.SIGSTOP)
        # With one lease for both, the stopped one's would lapse first.
        time.sleep(6)
        killed.kill()
        eventually(lambda: server.context_count() < 2)
        stopped.send_signal(signal.SIGCONT)
        assert output_of(stopped) == ["5.0"]


@pytest.mark.parametrize("work", ["graph.run(10**15)", "blas.nrm2(x)"])
def test_a_daemon_thread_that_waits_does_not_spoil_the_exit(start_server, work):
    source = f"""
        gpu = client.context()
        x = gpu.asarray([1.0])
        with gpu.record() as graph:
            blas.scal(1, x)

        def work():
            while True:
                try:
                    {work}
                except remgpu.errors.ContextLostError:
                    client.devices()

        threading.Thread(target=work, daemon=True).start()
        # It returns only if the other thread lets go of the GIL while it waits.
        time.sleep(0.3)
        print("done")
    """
    server = start_server()
    with program(server, source) as process:
        assert output_of(process) == ["done"]
    assert server.context_count() == 0
