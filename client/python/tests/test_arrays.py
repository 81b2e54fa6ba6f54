import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from remgpu import blas, errors
from support import DEVICE, raises
from support.operands import BLAS_DTYPES

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
dtypes = st.sampled_from([*BLAS_DTYPES, "float16", *INTEGERS]).map(np.dtype)
shapes = hnp.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=3)
full_shapes = hnp.array_shapes(max_dims=3, min_side=2, max_side=6)


def counting(shape, dtype="float64"):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


def indices(shape):
    return hnp.basic_indices(shape, allow_newaxis=True)


def assert_same(array, expected):
    expected = np.asarray(expected)
    assert (array.shape, array.dtype) == (expected.shape, expected.dtype)
    assert array.numpy().shape == expected.shape
    assert array.numpy().tobytes() == expected.tobytes()


@given(hnp.arrays(dtypes, shapes), st.sampled_from("CF"), st.sampled_from("<>"), st.data())
def test_any_host_array_comes_back_bit_for_bit(gpu, array, order, byte_order, data):
    index = data.draw(indices(array.shape))
    stored = array.astype(array.dtype.newbyteorder(byte_order), order=order)
    assert_same(gpu.asarray(stored[index]), array[index])


@pytest.mark.parametrize("shape", [(0,), (3, 0), (), (1, 1, 1, 1, 2)])
def test_zeros_of_unusual_shapes(gpu, shape):
    assert_same(gpu.zeros(shape, "int16"), np.zeros(shape, "int16"))
    assert_same(gpu.asarray(np.ones(shape, ">f4")).copy(), np.ones(shape, "float32"))


@given(shapes | full_shapes, dtypes, st.data())
def test_views_of_views_and_their_copies_match_numpy(gpu, shape, dtype, data):
    host = counting(shape, dtype)
    device = gpu.asarray(host)
    for _ in range(2):
        index = data.draw(indices(host.shape))
        host, device = np.asarray(host[index]).T, device[index].T
        assert_same(device, host)
        assert_same(device.copy(), host)
        assert_same(device.reshape(host.size), host.reshape(-1))


@given(full_shapes, dtypes, st.booleans(), st.data())
def test_assignment_broadcasts_and_changes_only_the_view(gpu, shape, dtype, from_device, data):
    host = counting(shape, dtype)
    device, index = gpu.asarray(host), data.draw(indices(shape))
    target_shape = np.shape(host[index])
    tail = target_shape[data.draw(st.integers(0, len(target_shape))) :]
    value = counting([data.draw(st.sampled_from([n, 1])) for n in tail], dtype) + dtype.type(50)
    host[index] = value
    device[index] = gpu.asarray(value) if from_device else value
    assert_same(device, host)


@given(full_shapes, st.booleans(), st.data())
def test_a_reshape_is_a_view_exactly_where_numpys_is(gpu, shape, is_transposed, data):
    host = counting(shape)
    device = gpu.asarray(host)
    index = tuple(data.draw(st.slices(extent)) for extent in shape)
    # Any way to share out the elements among up to five axes.
    left = host[index].size
    new_shape = []
    for _ in range(data.draw(st.integers(0, 4))):
        divisors = [number for number in range(1, max(left, 1) + 1) if left % number == 0]
        new_shape.append(data.draw(st.sampled_from(divisors)))
        left //= new_shape[-1]
    views = [(array[index].T if is_transposed else array[index]) for array in (host, device)]
    on_host, on_device = (view.reshape(*new_shape, left) for view in views)
    assert_same(on_device, on_host)
    on_host[...] = on_device[...] = -1
    assert_same(device, host)


def test_a_reshaped_column_is_written_through_and_is_still_a_vector(gpu):
    a = gpu.zeros((4, 3))
    column = a[:, 1].reshape(-1, 1)
    column[...] = 5
    assert a.numpy().tolist() == [[0, 5, 0]] * 4
    assert blas.nrm2(column) == 10
    assert blas.nrm2(a[::-1, 1].reshape(2, 2)) == 10


def test_vector_routines_take_a_reshaped_view_with_uneven_gaps(gpu):
    host = counting((4, 3))
    device = gpu.asarray(host)
    on_host, on_device = (array[:, :2].reshape(2, 2, 2) for array in (host, device))
    assert blas.asum(on_device) == on_host.sum()
    assert blas.iamax(on_device) == 7
    blas.multiply(on_device, on_device, out=on_device)
    blas.axpy(gpu.asarray(np.ones_like(on_host)), on_device, a=2)
    on_host[...] = on_host * on_host + 2
    assert_same(device, host)


def test_a_product_in_place_is_written_through_a_view(gpu):
    a = gpu.asarray(np.ones((3, 2)))
    rows = same = a[1:]
    rows @= gpu.asarray([[1.0, 2.0], [3.0, 4.0]])
    assert rows is same
    a[0] @= a[1:]
    assert a.numpy().tolist() == [[8, 12], [4, 6], [4, 6]]
    with pytest.warns(UserWarning, match=r"shape \(2,\) in shape \(2, 2\)"):
        rows @= a[0]
    assert (rows.numpy().tolist(), same.shape) == ([104, 104], (2, 2))


@pytest.mark.parametrize("rows", [3, 1000])
def test_a_download_into_an_array_of_the_callers(gpu, rows):
    host = counting((rows, 300))
    device = gpu.asarray(host)
    for out in [np.zeros(host.shape), np.zeros(host.shape, order="F")]:
        assert device.numpy(out=out) is out
        assert np.array_equal(out, host)
    assert np.array_equal(device[::-1].numpy(out=np.zeros(host.shape)), host[::-1])
    with raises(errors.DTypeError, "TYPE_MISMATCH", "out is float32"):
        device.numpy(out=np.zeros(host.shape, "float32"))
    with raises(ValueError, "LENGTH_MISMATCH", "out must have shape"):
        device.numpy(out=np.zeros(host.size))
    host.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        device.numpy(out=host)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_overlapping_assignment_matches_numpy(gpu, dtype):
    host = counting((9,), dtype)
    device = gpu.asarray(host)
    for array in host, device:
        array[1:] = array[:-1]
        array[::-1] = array
    assert_same(device, host)


def test_large_arrays_move_in_pieces(gpu):
    host = counting((1201, 1999))
    device = gpu.asarray(host)
    assert_same(device, host)
    for array in host, device:
        array[100:400] = -counting((300, 1999))
    for index in [np.s_[50:], np.s_[::-1, 7], np.s_[::2, ::-1], np.s_[:, 3:6]]:
        assert_same(device[index], host[index])


def test_an_array_behaves_like_numpys(gpu):
    x = gpu.asarray([[1, 2, 3], [4, 5, 6]], "float32")
    assert (x.ndim, x.size, x.nbytes, len(x)) == (2, 6, 24, 2)
    assert [row.numpy().tolist() for row in x] == [[1, 2, 3], [4, 5, 6]]
    assert np.asarray(x, "int8").tolist() == [[1, 2, 3], [4, 5, 6]]
    assert (float(x[1, -1]), int(x[0, 1]), complex(x[0, 0]), bool(x[0, 0])) == (6, 2, 1, True)
    assert gpu.asarray(x) is x
    assert gpu.asarray(x, "float64").dtype == np.float64
    assert x.numpy().flags.writeable
    copied = copy.deepcopy(x)
    x.reshape(-1, 2)[1] = 0
    assert (x.numpy().sum(), copied.numpy().sum()) == (14, 21)


def test_reprs_say_what_and_where(client, server, gpu):
    name = gpu.device.name
    assert repr(gpu.zeros(2, "float32")) == f"<remgpu.Array float32 (2,) on {name}: [0. 0.]>"
    assert repr(client.new_job(DEVICE).zeros(2)) == "<remgpu.Array float64 (2,) on a job>"
    large = counting((40, 5, 50))
    assert str(gpu.asarray(large)) == str(large)
    assert repr(gpu) == f"<remgpu.Context on {name} of {server.url}>"
    assert f"of {server.url}: {name} ({DEVICE}, " in repr(gpu.device)
    assert repr(client) == f"<remgpu.Client of {server.url}>"


@pytest.mark.parametrize("dtype", [object, "U3", "datetime64[s]", "i4,f4"])
def test_an_unsupported_dtype_is_named(gpu, dtype):
    for make in [lambda: gpu.asarray(np.zeros(2, dtype)), lambda: gpu.zeros(2, dtype)]:
        with raises(errors.DTypeError, "TYPE_MISMATCH", "is not supported") as caught:
            make()
        assert str(np.dtype(dtype)) in str(caught.value)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (3, "out of bounds"),
        (-4, "out of bounds"),
        ((0, 0), "too many"),
        ((..., ...), "one ellipsis"),
        ([0, 3], "index 3 is out of bounds for size 3"),
        (np.array([0.0]), "integers or bools, not float64"),
        ([True, False], r"mask of shape \(2,\)"),
        (1.0, "not float"),
    ],
)
def test_a_bad_index_says_why(gpu, index, message):
    with pytest.raises(IndexError, match=message):
        gpu.zeros(3)[index]


def test_other_mistakes_say_why(gpu, client):
    x = gpu.zeros(6)
    with raises(ValueError, "INVALID_VALUE", r"shape \(-1,\)"):
        gpu.zeros(-1)
    with raises(ValueError, "LENGTH_MISMATCH", r"shape \(4, -1\)"):
        x.reshape(4, -1)
    with raises(ValueError, "LENGTH_MISMATCH", "cannot be broadcast"):
        x[:] = [1, 2]
    with raises(ValueError, "LENGTH_MISMATCH", "not one number"):
        float(x)
    with raises(TypeError, "TYPE_MISMATCH", "complex64 to float64"):
        x[:] = gpu.zeros(6, "complex64")
    with raises(TypeError, "TYPE_MISMATCH", "mask"):
        gpu.asarray(np.ma.array([1.0, 2.0], mask=[True, False]))
    with raises(ValueError, "LENGTH_MISMATCH", "not one number"):
        assert x == 0
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(x)
    with client.context(DEVICE) as other, raises(ValueError, "INVALID_VALUE", "different contexts"):
        x[:] = other.zeros(6)
