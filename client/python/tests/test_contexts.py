import gc
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import remgpu
from remgpu import blas, errors
from support import DEVICE, eventually, raises


def overlapping_axpy(x):
    blas.axpy(x[1:], x[:-1])


def test_a_pipelined_failure_is_raised_once_and_skips_what_followed(client):
    with client.context(DEVICE) as gpu:
        x = gpu.asarray([1.0, 2.0, 3.0])

        def fail_then_scale():
            overlapping_axpy(x)
            blas.scal(10, x)
            x.numpy()

        with raises(errors.InvalidArgumentError, "OVERLAP", "^Axpy: ") as caught:
            fail_then_scale()
        assert x.numpy().tolist() == [1, 2, 3]
        assert pickle.loads(pickle.dumps(caught.value)).details["command"] == "Axpy"


def test_leaving_the_block_raises_a_last_failure_and_closes(client):
    with raises(errors.InvalidArgumentError, "OVERLAP"), client.context(DEVICE) as gpu:
        overlapping_axpy(x := gpu.zeros(3))
    with raises(errors.ContextLostError, "CONTEXT_CLOSED"):
        x.numpy()
    gpu.close()
    assert "closed" in repr(gpu)


def test_calls_without_results_do_not_wait_for_the_server(proxy):
    with remgpu.connect(proxy.url).context(DEVICE) as gpu:
        x, total, may_pass = gpu.asarray([1.0]), gpu.zeros(1), threading.Event()
        gpu.zeros(1)
        proxy.on_bytes = lambda *_: may_pass.wait()
        for _ in range(100):
            blas.axpy(x, total)
        # The cache has a block for this.
        copied = total.copy()
        may_pass.set()
        assert copied.item() == 100


def test_threads_share_a_context_past_the_window(client):
    def count_to(limit):
        one, total = gpu.asarray([1.0]), gpu.zeros(1)
        for step in range(1, limit + 1):
            blas.axpy(one, total)
            if step % (limit // 5) == 0:
                assert total.item() == step
        return total.item()

    limits = [25_000, 500, 50, 5]
    with client.context(DEVICE) as gpu, ThreadPoolExecutor(len(limits)) as threads:
        assert list(threads.map(count_to, limits)) == limits


def test_more_inline_data_than_the_window_and_the_backlog_hold(gpu):
    x = gpu.zeros(1 << 17)
    for value in range(40):
        x[:] = np.full(x.size, value)
    assert [x.numpy()[-1] for _ in range(40)] == [39] * 40


def test_memory_is_freed_with_the_last_view(client):
    with client.context(DEVICE) as gpu:
        view = gpu.zeros(1024)[::2]
        info = gpu.memory_info()
        assert (info.live_bytes, info.live_buffers, info.cached_bytes) == (8192, 1, 0)
        assert info.total_bytes > 8192
        cycle = [view]
        cycle.append(cycle)
        del view, cycle
        gc.collect()
        assert (gpu.memory_info().live_bytes, gpu.memory_info().cached_bytes) == (0, 8192)
        gpu.free_cache()
        assert gpu.memory_info().cached_bytes == 0


def test_too_large_an_array_fails_at_once(gpu):
    with raises(errors.OutOfMemoryError, "OUT_OF_MEMORY"):
        gpu.zeros((10**9, 10**9), "float32")
    assert gpu.zeros(1).item() == 0


def test_a_context_lives_as_long_as_its_arrays(start_server):
    server = start_server()
    x = remgpu.connect(server.url).context().asarray([5.0])
    gc.collect()
    assert (x.item(), server.context_count()) == (5, 1)
    del x
    eventually(lambda: server.context_count() == 0)


def test_exiting_closes_open_contexts_quietly(start_server):
    server = start_server()
    program = f"""
import remgpu
x = remgpu.connect({server.url!r}).context(lease=3600).asarray([2.0])
print(remgpu.blas.scal(3, x).item())
remgpu.blas.scal(3, x)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "6.0\n", "")
    assert server.context_count() == 0


def test_the_lease_is_renewed_while_the_program_does_nothing(client):
    with client.context(DEVICE, lease=1.5) as gpu:
        x = gpu.asarray([5.0])
        # Longer than the lease, and than the stream's own last message would have lasted.
        time.sleep(3.5)
        assert x.item() == 5


def test_options_reach_the_server(start_server):
    client = remgpu.connect(start_server("--host-memory", "64MiB").url)
    with raises(errors.UnsupportedError, "UNSUPPORTED", "teleportation"):
        client.context(require=["teleportation"])
    with raises(errors.UnsupportedError, "UNSUPPORTED", "vendor"):
        client.context(blas="vendor")
    with client.context(reserve=48 << 20), raises(errors.LimitError, "RESERVATION_TIMEOUT"):
        client.context(reserve=48 << 20, wait=0.05)
    for device in ["cuda", 7]:
        with raises(errors.NotFoundError, "UNKNOWN_DEVICE", str(device)):
            client.context(device)
    with raises(errors.InvalidArgumentError, "INVALID_VALUE", "'cuda', 'opencl', 'cpu', not 'tpu'"):
        client.context("tpu")
