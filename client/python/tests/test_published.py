import numpy as np

from remgpu import blas, errors
from support import DEVICE, eventually, raises


def test_a_published_array_outlives_its_context_and_is_read_only(client, gpu):
    host = np.arange(6, dtype="float32").reshape(2, 3)
    with client.context(DEVICE) as creator:
        assert creator.publish(creator.asarray(host), "weights")
        assert not creator.publish(creator.zeros(1), "weights")
    weights = gpu.attach("weights")
    assert (weights.shape, weights.dtype) == (host.shape, host.dtype)
    assert np.array_equal(weights @ weights.T, host @ host.T)
    blas.scal(2, weights)
    with raises(errors.Error, "READ_ONLY"):
        gpu.synchronize()

    gpu.delete_published("weights")
    with raises(errors.NotFoundError, "UNKNOWN_NAME", "weights"):
        gpu.attach("weights")
    assert np.array_equal(weights, host)


def test_of_a_view_a_copy_is_published(gpu):
    a = gpu.asarray([[1.0, 2.0], [3.0, 4.0]])
    assert gpu.publish(a[:, 1], "column")
    blas.scal(0, a)
    assert gpu.attach("column").numpy().tolist() == [2, 4]
    assert not a.numpy().any()


def test_a_name_ends_with_its_retention(gpu):
    assert gpu.publish(gpu.zeros(1), "brief", retention=1)
    eventually(lambda: gpu.publish(gpu.zeros(1), "brief"))
