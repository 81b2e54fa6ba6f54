import gc

import numpy as np
import pytest

import remgpu
from remgpu import blas, errors
from support import raises


@pytest.fixture
def local(start_server):
    server = start_server("--unix-socket", "socket")
    with remgpu.connect(f"unix://{server.home}/socket").context() as context:
        yield context


def test_data_goes_both_ways_through_it(local):
    shared = local.shared_memory((3, 1000), "float32")
    assert (shared.array.shape, shared.array.dtype, shared.array.any()) == ((3, 1000), "f4", False)
    shared.array[1] = np.arange(1000)
    x = local.zeros(1000, "float32")
    shared.copy_to(x, offset=1000)
    shared.copy_from(blas.scal(2, x)[500:], offset=2500)
    assert shared.array[2].tolist() == [0] * 500 + list(range(1000, 2000, 2))


def test_a_numpy_view_keeps_it_mapped(local):
    tail = local.shared_memory(1 << 20).array[-2:]
    gc.collect()
    local.close()
    tail[:] = 7
    assert tail.sum() == 14


def test_mistakes_say_why(local, gpu):
    shared = local.shared_memory(4)
    with raises(errors.DTypeError, "TYPE_MISMATCH", "target is float32"):
        shared.copy_to(local.zeros(4, "float32"))
    with raises(ValueError, "INVALID_VALUE", "contiguous"):
        shared.copy_from(local.zeros(4)[::2])
    for offset in [-1, 2]:
        with raises(ValueError, "LENGTH_MISMATCH", "the shared memory has 4"):
            shared.copy_from(local.zeros(3), offset)
    with raises(errors.UnsupportedError, "UNSUPPORTED", "unix://"):
        gpu.shared_memory(4)
    assert local.shared_memory((0, 2)).array.shape == (0, 2)
