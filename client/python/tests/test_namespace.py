"""Reductions, indexing, ordering, joining and products against NumPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import remgpu
from remgpu import blas, errors, xp
from support import DEVICE, raises
from support.arrays import ALL, INTEGERS, REALS, assert_agrees, draw_array, full_shapes, shapes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def axis_of(data, shape):
    return data.draw(st.integers(-len(shape), len(shape) - 1))


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "all", "any", "count_nonzero"])
@given(shapes, st.booleans(), st.data())
def test_sums_along_any_axes(gpu, name, shape, keepdims, data):
    # NumPy rounds each partial result of float16.
    dtypes = [dtype for dtype in ALL if dtype != np.float16]
    host, device = draw_array(data, gpu, shape, dtypes, is_tame=True)
    options = {
        "axis": data.draw(st.none() | hnp.valid_tuple_axes(len(shape))),
        "keepdims": keepdims,
    }
    found = getattr(xp, name)(device, **options)
    assert_agrees(found, getattr(np, name)(host, **options), ulps=64, scale=1)


@pytest.mark.parametrize("name", ["min", "max", "argmin", "argmax"])
@given(full_shapes, st.data())
def test_extremes_with_nans_and_ties(gpu, name, shape, data):
    host, device = draw_array(data, gpu, shape, REALS)
    axis = data.draw(st.none() | st.just(axis_of(data, shape)))
    assert_agrees(getattr(xp, name)(device, axis=axis), getattr(np, name)(host, axis=axis))


@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod"])
@given(shapes.filter(len), st.booleans(), st.data())
def test_scans(gpu, name, shape, include_initial, data):
    host, device = draw_array(data, gpu, shape, is_tame=True)
    options = {"axis": axis_of(data, shape), "include_initial": include_initial}
    assert_agrees(getattr(xp, name)(device, **options), getattr(np, name)(host, **options), ulps=2)


@given(shapes.filter(len), st.data())
def test_sorting(gpu, shape, data):
    host, device = draw_array(data, gpu, shape, REALS)
    axis = axis_of(data, shape)
    order = np.argsort(host, axis, kind="stable")
    assert_agrees(xp.argsort(device, axis=axis), order)
    assert_agrees(xp.sort(device, axis=axis), np.sort(host, axis))
    k = data.draw(st.integers(0, shape[axis]))
    smallest = xp.top_k(device, k, axis=axis, mode="smallest")
    assert_agrees(smallest.indices, order.take(range(k), axis).astype("int64"))
    largest = xp.top_k(device, k, axis=axis).values
    assert_agrees(largest, np.flip(np.sort(host, axis), axis).take(np.arange(k), axis))


@given(shapes, st.data())
def test_unique_values(gpu, shape, data):
    host, device = draw_array(data, gpu, shape, is_tame=True)
    expected = np.unique(host, return_index=True, return_inverse=True, return_counts=True)
    for found, wanted in zip(xp.unique_all(device), expected, strict=True):
        assert_agrees(found, wanted)


@given(st.integers(0, 9), shapes, st.sampled_from(["left", "right"]), st.data())
def test_searching(gpu, size, shape, side, data):
    among, _ = draw_array(data, gpu, (size,), REALS)
    host, device = draw_array(data, gpu, shape, [among.dtype])
    ordered = np.sort(among)
    found = xp.searchsorted(gpu.asarray(ordered), device, side=side)
    assert_agrees(found, np.searchsorted(ordered, host, side))
    assert_agrees(xp.isin(device, gpu.asarray(among)), np.isin(host, among))


def draw_index(data, shape):
    """Slices, integers, arrays of them, masks, new axes and an ellipsis, mixed."""
    index = []
    for extent in shape[: data.draw(st.integers(1, len(shape)))]:
        positions = st.integers(-extent, extent - 1)
        arrays = hnp.arrays(
            st.sampled_from(INTEGERS[:4]), st.sampled_from([(2,), (3, 1)]), elements=positions
        )
        one_true = st.integers(0, extent - 1).map(np.arange(extent).__eq__)
        index.append(data.draw(st.slices(extent) | positions | arrays | one_true))
        index += [None] * data.draw(st.integers(0, 1))
    return (*index, ...) if data.draw(st.booleans()) else tuple(index)


@given(full_shapes, st.booleans(), st.data())
def test_indexing_by_arrays(gpu, shape, is_on_device, data):
    host, device = draw_array(data, gpu, shape)
    index = draw_index(data, shape)
    uploaded = (gpu.asarray(each) if isinstance(each, np.ndarray) else each for each in index)
    own = tuple(uploaded) if is_on_device else index
    assert_agrees(device[own], host[index])
    # Each element's new value is its own, so repeated indices do not matter.
    source, _ = draw_array(data, gpu, shape, [host.dtype])
    host[index] = source[index]
    device[own] = gpu.asarray(source[index])
    assert_agrees(device, host)


@given(shapes, st.data())
def test_masks(gpu, shape, data):
    host, device = draw_array(data, gpu, shape)
    covered = shape[: data.draw(st.integers(0, len(shape)))]
    mask, own = draw_array(data, gpu, covered, [np.dtype(bool)])
    assert_agrees(device[own], host[mask])
    host[mask] = device[own] = 1
    assert_agrees(device, host)


@given(full_shapes, st.data())
def test_taking_joining_and_repeating(gpu, shape, data):
    host, device = draw_array(data, gpu, shape, is_tame=True)
    other, own = draw_array(data, gpu, shape, is_tame=True)
    axis = axis_of(data, shape)
    positions = st.integers(-shape[axis], shape[axis] - 1)
    indices = data.draw(hnp.arrays("int32", shape, elements=positions))
    for name in ["take", "take_along_axis"]:
        found = getattr(xp, name)(device, gpu.asarray(indices), axis=axis)
        assert_agrees(found, getattr(np, name)(host, indices, axis=axis))
    for name in ["concat", "stack"]:
        found = getattr(xp, name)([device, own], axis=axis)
        assert_agrees(found, getattr(np, name)([host, other], axis=axis))
    counts = np.arange(shape[axis]) % 3
    found = xp.repeat(device, gpu.asarray(counts), axis=axis)
    assert_agrees(found, np.repeat(host, counts, axis))
    assert_agrees(xp.roll(device, 7, axis=axis), np.roll(host, 7, axis))
    assert_agrees(xp.tile(device, (2, 3)), np.tile(host, (2, 3)))
    assert_agrees(xp.diff(device, axis=axis), np.diff(host, axis=axis))


@given(
    hnp.mutually_broadcastable_shapes(
        signature=np.matmul.signature, min_side=0, max_side=3, max_dims=3
    ),
    st.data(),
)
def test_products_of_any_rank_and_dtypes(gpu, given_shapes, data):
    left, right = given_shapes.input_shapes
    a, x = draw_array(data, gpu, left, is_tame=True)
    b, y = draw_array(data, gpu, right, data.draw(st.sampled_from([ALL, [a.dtype]])), is_tame=True)
    assert_agrees(x @ y, a @ b)


def test_creation(gpu):
    for name, arguments, options in [
        ("arange", (7,), {}),
        ("arange", (10, -3, -4), {"dtype": "int8"}),
        ("arange", (0.5, 2.1, 0.25), {}),
        ("linspace", (-1, 2, 7), {}),
        ("linspace", (0, 1j, 4), {"endpoint": False}),
        ("eye", (3, 4), {"k": 1, "dtype": "int16"}),
        ("full", ((2, 0, 3), 1.5), {}),
        ("full", (2, 2**63 + 1), {"dtype": "uint64"}),
        ("ones", ((),), {"dtype": bool}),
    ]:
        found = getattr(xp, name)(*arguments, device=gpu, **options)
        assert_agrees(found, getattr(np, name)(*arguments, **options), ulps=2)
    assert_agrees(xp.triu(xp.ones((2, 3, 3), device=gpu), k=1), np.triu(np.ones((2, 3, 3)), 1))


def test_a_context_is_the_device(client, gpu):
    x = gpu.asarray([1.0, 2.0])
    assert x.__array_namespace__(api_version="2025.12") is xp
    assert x.device is gpu
    with client.context(DEVICE) as newer:
        assert xp.zeros(1).device is newer
        assert xp.zeros_like(x).device is gpu
        assert_agrees(x.to_device(newer) + xp.ones(2), np.array([2.0, 3.0]))
    assert newer not in xp.__array_namespace_info__().devices()
    assert np.from_dlpack(x).tolist() == [1, 2]


def test_a_bad_index_is_raised_at_the_call_and_writes_nothing(gpu):
    x = gpu.asarray([1, 2, 3])
    indices = gpu.asarray([0, 2**40, 1])
    with raises(IndexError, "OUT_OF_BOUNDS", "index 1099511627776 is out of bounds for size 3"):
        x[indices] = 0
    with raises(IndexError, "OUT_OF_BOUNDS", "axis 0 is empty"):
        xp.take(x[:0], indices)
    assert x.numpy().tolist() == [1, 2, 3]


def test_a_routine_or_an_upload_waits_for_what_reads_its_output(gpu):
    x = gpu.asarray([1.0, 2.0])
    first = x + 1
    blas.scal(10, x)
    second = x + 1
    x[:] = [0, 0]
    assert (first.numpy().tolist(), second.numpy().tolist()) == ([2, 3], [11, 21])


def test_expressions_in_a_graph_and_a_job(client, gpu):
    def newton(place):
        squares = place.asarray([2.0, 9.0])
        x = squares * 1
        error = place.zeros(())
        with place.record(watch=error) as graph:
            x[...] = (x + squares / x) / 2
            x[x < 0] = 0
            error[...] = xp.max(abs(x * x - squares))
        return x, graph.run(50, at_most=1e-12)

    roots, report = newton(gpu)
    assert (report.stop_reason, report.iterations) == ("converged", 6)
    assert_agrees(roots, np.sqrt([2, 9]), ulps=2)
    job = client.new_job(DEVICE)
    roots_in_job, _ = newton(job)
    job.output("roots", xp.sort(-roots_in_job))
    with raises(errors.UnsupportedError, "UNSUPPORTED", "count of a mask"):
        roots_in_job[roots_in_job > 2]
    assert job.submit().output("roots").tolist() == (-roots.numpy()[::-1]).tolist()


def test_random_streams_depend_only_on_the_seed(start_server, gpu):
    def draw(place, seed):
        generator = remgpu.random.Generator(seed, device=place)
        return [
            generator.random((50, 20), "float32").numpy(),
            generator.integers(-3, 4, 1000, "int8").numpy(),
            generator.normal(5, 2, 4000).numpy(),
        ]

    uniform, integers, normal = draw(gpu, 1)
    assert 0 <= uniform.min() < 0.01 < 0.99 < uniform.max() < 1
    assert np.unique(integers).tolist() == list(range(-3, 4))
    assert (normal.mean(), normal.std()) == pytest.approx((5, 2), abs=0.1)
    url = start_server(devices="opencl" if DEVICE == "cpu" else "cpu").url
    with remgpu.connect(url).context() as other:
        again = draw(other, 1)
    assert (again[0].tobytes(), again[1].tobytes()) == (uniform.tobytes(), integers.tobytes())
    np.testing.assert_allclose(again[2], normal, atol=1e-13)
    assert not np.array_equal(draw(gpu, 2)[0], uniform)
