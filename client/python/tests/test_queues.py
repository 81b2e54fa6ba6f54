from concurrent.futures import ThreadPoolExecutor

import pytest

from remgpu import blas, errors
from support import DEVICE, eventually, raises


@pytest.fixture
def gpu(client):
    with client.context(DEVICE) as context:
        yield context


def test_a_queue_runs_beside_a_busy_one_and_a_barrier_holds_it(client):
    gpu = client.context(DEVICE, labels={"test": "barrier"})
    one, count, seen = gpu.asarray([1.0]), gpu.zeros(1), gpu.zeros(1)
    with gpu.record() as endless:
        blas.axpy(one, count)
    busy, follower = gpu.queue(), gpu.queue()

    def run():
        with busy:
            return endless.run(10**15)

    def is_running():
        (listed,) = (each for each in client.contexts() if each.labels == {"test": "barrier"})
        return listed.device_seconds > 0.05

    with ThreadPoolExecutor(1) as thread, gpu:
        running = thread.submit(run)
        try:
            eventually(is_running)
            # The other thread's `with` has not moved this one's calls.
            assert one.item() == 1
            with busy:
                counted = gpu.event()
            with follower:
                gpu.barrier(counted)
                blas.copy(count, seen)
                copied = gpu.event()
            assert (counted.status(), copied.status(), seen.item()) == ("pending", "pending", 0)
        finally:
            endless.cancel()
        copied.wait()
        assert (counted.status(), copied.status()) == ("complete", "complete")
        assert seen.item() == running.result().iterations > 0


def test_a_failure_stays_in_its_queue_until_the_context_waits_for_all(gpu):
    x, queue = gpu.asarray([1.0, 2.0, 3.0]), gpu.queue()
    with queue:
        blas.axpy(x[1:], x[:-1])
    assert blas.asum(x) == 6
    with raises(errors.InvalidArgumentError, "OVERLAP"):
        gpu.synchronize()
    with queue:
        blas.scal(2, x)
    queue.synchronize()
    assert blas.asum(x) == 12


def test_a_profiling_queue_times_the_operation_before_an_event(gpu):
    x = gpu.zeros(1 << 16)
    gpu.synchronize()
    with gpu.queue(profiling=True):
        blas.scal(2, x)
        event = gpu.event()
    times = event.profile()
    assert 0 < times.queued_ns <= times.submitted_ns <= times.started_ns < times.ended_ns
    assert gpu.event().profile() is None


def test_a_barrier_takes_only_its_contexts_events(client, gpu):
    with client.context(DEVICE) as other, raises(ValueError, "INVALID_VALUE", "another context"):
        gpu.barrier(other.event())
    with pytest.raises(TypeError, match="not list"):
        gpu.barrier([gpu.event()])
