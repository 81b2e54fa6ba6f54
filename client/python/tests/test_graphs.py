import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import numpy as np
import pytest

from remgpu import blas, errors
from support import DEVICE, eventually, raises


def test_recording_runs_nothing_and_runs_repeat_it(gpu):
    x, y = gpu.asarray([1.0, 2.0]), gpu.zeros(2)
    with gpu.record() as graph:
        blas.axpy(x, y)
    assert y.numpy().tolist() == [0, 0]
    assert astuple(graph.run()) == (1, None, "limit")
    assert graph.run(max_iterations=4).iterations == 4
    assert y.numpy().tolist() == [5, 10]


@pytest.mark.parametrize("fusion", [True, False])
def test_parameters_and_each_way_to_stop(client, fusion):
    with client.context(DEVICE, fusion=fusion) as gpu:
        x, (factor, norm) = gpu.asarray([3.0, 4.0]), gpu.zeros(2)
        with gpu.record(parameters=[factor], watch=norm) as graph:
            blas.nrm2(blas.scal(factor, x), out=norm)
        assert astuple(graph.run(100, at_most=1, parameters=[0.5])) == (3, 0.625, "converged")
        assert astuple(graph.run(100, at_least=9, parameters=[2])) == (4, 10, "converged")
        assert astuple(graph.run(2, at_most=1, parameters=[2])) == (2, 40, "limit")
        assert astuple(graph.run(9, at_most=1, parameters=[1e200])) == (2, np.inf, "non_finite")


def test_temporaries_and_assignments_are_part_of_each_iteration(client):
    with client.context(DEVICE) as gpu:
        pair, log = gpu.asarray([1.0, 0.0]), gpu.zeros(4)
        with gpu.record() as fibonacci:
            pair[:] = gpu.asarray([[1.0, 1.0], [1.0, 0.0]]) @ pair
            log[:2] = [7, 8]
            log[2:] = 9
        assert not log.numpy().any()
        fibonacci.run(10)
        assert (pair.numpy().tolist(), log.numpy().tolist()) == ([89, 55], [7, 8, 9, 9])
        del fibonacci
        assert gpu.memory_info().live_buffers == 2


def test_another_thread_cancels_a_run(gpu):
    one, count = gpu.asarray([1.0]), gpu.zeros(1)
    with gpu.record(watch=count) as graph:
        blas.axpy(one, count)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(graph.run, 10**15)
        eventually(lambda: graph.cancel() or running.done())
    assert running.result().stop_reason == "cancelled"
    assert running.result().iterations == count.item()


def test_closing_ends_a_run_and_the_calls_held_up_behind_it(client):
    gpu = client.context(DEVICE, labels={"test": "closing"})
    x, large = gpu.zeros(1), gpu.zeros(1 << 17)
    with gpu.record() as graph:
        blas.scal(2, x)
    writes = []

    def write_for_ever():
        while True:
            large[:] = np.ones(large.size)
            writes.append(None)

    def is_running():
        (listed,) = (each for each in client.contexts() if each.labels == {"test": "closing"})
        return listed.device_seconds > 0.05

    def are_writes_held_up():
        before = len(writes)
        time.sleep(0.5)
        return len(writes) == before > 0

    with ThreadPoolExecutor(2) as threads:
        calls = [threads.submit(graph.run, 10**15)]
        eventually(is_running)
        calls.append(threads.submit(write_for_ever))
        eventually(are_writes_held_up)
        gpu.close()
    assert [call.exception().reason for call in calls] == ["CONTEXT_CLOSED"] * 2


@pytest.mark.parametrize("wait", [blas.nrm2, np.asarray, float])
def test_what_needs_an_answer_cannot_be_recorded(gpu, wait):
    x = gpu.asarray([2.0])
    with raises(errors.UnsupportedError, "UNSUPPORTED", "out="), gpu.record() as graph:
        wait(blas.scal(5, x))
    assert x.item() == 2
    with raises(errors.InvalidArgumentError, "INVALID_VALUE", "`with` block"):
        graph.run()


def test_mistakes_say_why(gpu):
    x = gpu.zeros(3)
    with raises(errors.InvalidArgumentError, "OVERLAP") as caught, gpu.record():
        blas.axpy(blas.scal(2, x)[1:], x[:-1])
    assert caught.value.details["step"] == "2"
    with gpu.record(parameters=[x[0]], watch=x[1]) as graph:
        blas.scal(x[0], x[1:])
        with raises(errors.UnsupportedError, "UNSUPPORTED", "already"), gpu.record():
            pass
    with pytest.raises(errors.InvalidArgumentError, match="parameters"):
        graph.run()
    with pytest.raises(errors.InvalidArgumentError, match="max_iterations"):
        graph.run(at_most=1, parameters=[1])
    with pytest.raises(errors.InvalidArgumentError, match="not both"):
        graph.run(5, at_most=1, at_least=0)


def test_an_output_that_was_not_given_starts_as_zeros_in_each_iteration(gpu):
    x = gpu.asarray([1.0, 2.0])
    with gpu.record() as graph:
        outer = blas.ger(1, x, x)
        product = blas.gemv(1, outer, x, beta=1)
    graph.run(max_iterations=3)
    assert outer.numpy().tolist() == [[1, 2], [2, 4]]
    assert product.numpy().tolist() == [5, 10]
