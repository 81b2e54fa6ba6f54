import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import remgpu
from remgpu import blas
from support import DEVICE


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


@pytest.fixture(autouse=True)
def _usual_handler():
    """A shell's background jobs start with Ctrl-C ignored."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, earlier) is signal.default_int_handler


@pytest.fixture(autouse=True)
def _press_again_if_ignored(monkeypatch):
    """Python drops a KeyboardInterrupt that lands in a finalizer, whoever's it is."""
    report = sys.unraisablehook

    def on_dropped(dropped):
        if dropped.exc_type is KeyboardInterrupt:
            threading.Timer(0.05, press_ctrl_c).start()
        else:
            report(dropped)

    monkeypatch.setattr(sys, "unraisablehook", on_dropped)


@pytest.fixture
def gpu(proxy):
    with remgpu.connect(proxy.url).context(DEVICE) as context:
        yield context


def interrupt(proxy, wait, after_bytes=1, upwards=True):
    """Stalls the network in the middle of `wait`, so that only Ctrl-C can end it."""
    may_pass = threading.Event()

    def stall():
        proxy.on_bytes = lambda *_: may_pass.wait()
        press_ctrl_c()
        may_pass.wait()

    proxy.after(after_bytes, stall, upwards)
    try:
        with pytest.raises(KeyboardInterrupt):
            wait()
    finally:
        may_pass.set()


def interrupt_after(seconds, endless):
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        threading.Timer(seconds, press_ctrl_c).start()
        endless()


@pytest.mark.parametrize("upwards", [True, False])
def test_a_wait_for_a_result(gpu, proxy, upwards):
    x = gpu.asarray([3.0, 4.0])
    # More than a ping or an acknowledgement of one.
    interrupt(proxy, lambda: [blas.nrm2(x) for _ in range(100)], 200, upwards)
    assert blas.nrm2(blas.scal(2, x)) == 10


def test_a_wait_for_room(gpu, proxy):
    x = gpu.asarray([1.0])
    interrupt(proxy, lambda: [blas.scal(1, x) for _ in range(50_000)], 200)
    assert x.item() == 1


def test_transfers(gpu, proxy):
    host = np.arange(1 << 20, dtype="float64")
    interrupt(proxy, lambda: gpu.asarray(host), 1 << 20)
    x = gpu.asarray(host)
    interrupt(proxy, x.numpy, 1 << 20, upwards=False)
    assert np.array_equal(x, host)


def test_a_wait_for_a_transfers_ticket(gpu, proxy):
    x = gpu.zeros(1 << 18)
    interrupt(proxy, lambda: [x.numpy() for _ in range(100)], 20)
    assert blas.asum(x) == 0


def test_a_wait_for_a_reservation(start_server):
    client = remgpu.connect(start_server("--host-memory", "64MiB").url)
    with client.context(reserve=48 << 20):
        interrupt_after(0.2, lambda: client.context(reserve=48 << 20))
    client.context(reserve=48 << 20, wait=30).close()


def test_at_any_point_of_a_busy_loop(gpu):
    one, total, finished = gpu.asarray([1.0]), gpu.zeros(1), 0

    def count():
        nonlocal finished
        while True:
            blas.axpy(one, total)
            finished += 1
            assert blas.asum(total) == finished

    for delay in np.random.default_rng(0).uniform(0, 0.004, 40):
        total[:] = finished = 0
        interrupt_after(delay, count)
        assert blas.asum(total) in (finished, finished + 1)


def test_while_other_threads_use_the_context(gpu):
    x, is_over = gpu.asarray([3.0, 4.0]), threading.Event()

    def keep_busy():
        while not is_over.is_set():
            assert blas.nrm2(x) == 5

    with ThreadPoolExecutor(2) as threads:
        others = [threads.submit(keep_busy) for _ in range(2)]
        try:
            for delay in np.random.default_rng(0).uniform(0, 0.004, 100):
                interrupt_after(delay, keep_busy)
        finally:
            is_over.set()
    assert [other.exception() for other in others] == [None, None]
    assert blas.nrm2(x) == 5


def test_a_graphs_run_is_cancelled(gpu):
    one, count = gpu.asarray([1.0]), gpu.zeros(1)
    with gpu.record() as graph:
        blas.axpy(one, count)
    interrupt_after(0.2, lambda: graph.run(10**15))
    reached = count.item()
    assert graph.run(3).iterations == 3
    assert count.item() == reached + 3
