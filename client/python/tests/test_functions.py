"""Each element-wise function against NumPy's, over dtypes, strides and special values."""

import itertools
import operator

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import remgpu
from remgpu import errors, xp
from support import KERNEL_DEVICE, raises
from support.arrays import ALL, BFLOAT16, FLOATS, REALS, assert_agrees, draw_array, shapes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

EXACT = """abs bitwise_invert ceil conj floor imag isfinite isinf isnan logical_not negative real
    round sign signbit square trunc"""
ROUNDED = """acos acosh asin asinh atan atanh cos cosh exp expm1 log log10 log1p log2 sin sinh sqrt
    tan tanh"""
BINARY = """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor
    copysign divide equal floor_divide fmod greater greater_equal hypot less less_equal logaddexp
    logical_and logical_or logical_xor maximum minimum multiply not_equal pow remainder subtract"""
SPECIAL = [0.0, -0.0, 1e-7, 0.5, -0.75, 1.0, -1.0, 2.5, -3.0, 100.0, 6e4, np.inf, -np.inf, np.nan]


def samples(dtype):
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        small = np.array([0, 1, 2, 3, 7, 8, 63, 64, -1, -2, -7]).astype(dtype)
        return [*small.tolist(), limits.min, limits.max]
    if dtype.kind == "c":
        parts = [0.0, -0.0, 1e-3, 0.5, -0.75, 2.5, -3.0, 30.0]
        return [complex(*pair) for pair in itertools.product(parts, parts)]
    return SPECIAL


def compare(name, gpu, *hosts, ulps=0, scale=0):
    """NumPy's result, or a refusal where it has one."""
    arrays = [gpu.asarray(host) for host in hosts]
    try:
        expected = getattr(np, name)(*hosts)
    except TypeError:
        with pytest.raises(errors.DTypeError):
            getattr(xp, name)(*arrays)
        return
    assert_agrees(getattr(xp, name)(*arrays), expected, ulps, scale)


@pytest.mark.parametrize("name", (EXACT + " " + ROUNDED).split())
def test_a_function_of_one_array(gpu, name):
    for dtype in ALL:
        # NumPy gives small floats or int8 for these, where the standard keeps the dtype.
        if dtype.kind == "b" and name in ("conj", "round", "square"):
            continue
        is_exact = name in EXACT.split() and dtype.kind != "c"
        host = np.array(samples(dtype), dtype)
        compare(name, gpu, host, ulps=0 if is_exact else 8, scale=dtype.kind == "c")


@pytest.mark.parametrize("name", BINARY.split())
def test_a_function_of_two_arrays(gpu, name):
    for dtype in ALL:
        if dtype.kind == "c" and name.startswith(("greater", "less", "max", "min")):
            continue
        a = np.array(samples(dtype), dtype)
        b = a
        if name == "pow" and dtype.kind in "ic":
            b = a[a.real >= 0] if dtype.kind == "i" else a[(abs(a) < 4) & (a.real > 0)]
        if name == "divide" and dtype.kind == "c":
            b = a[a != 0]
        is_rounded = name in ("atan2", "hypot", "logaddexp", "pow") or dtype.kind == "c"
        ulps = (64 if dtype.kind == "c" else 16) * is_rounded
        compare(name, gpu, a[:, None], b, ulps=ulps, scale=name == "logaddexp")


def test_zeros_keep_their_signs(gpu):
    zeros = np.array([0.0, -0.0])
    for name in ["sin", "sqrt", "expm1", "log1p", "negative", "round", "ceil", "tanh", "asinh"]:
        found = getattr(xp, name)(gpu.asarray(zeros)).numpy()
        assert found.tobytes() == getattr(np, name)(zeros).tobytes()
    for name in ["remainder", "floor_divide", "multiply"]:
        found = getattr(xp, name)(gpu.asarray(zeros)[:, None], gpu.asarray([2.0, -2.0])).numpy()
        assert found.tobytes() == getattr(np, name)(zeros[:, None], [2.0, -2.0]).tobytes()


def test_erf_and_nextafter(gpu):
    for dtype in FLOATS[1:]:
        host = np.array(SPECIAL, dtype)
        assert_agrees(xp.erf(gpu.asarray(host)), scipy.special.erf(host), ulps=16)
        compare("nextafter", gpu, host[:, None], host)


def test_dtypes_are_promoted_as_in_numpy(gpu):
    for a, b in itertools.product(ALL, ALL):
        assert (gpu.zeros(1, a) * gpu.zeros(1, b)).dtype == np.result_type(a, b)
    for dtype, number in itertools.product(ALL, [True, 1, 1.5, 1j, np.float32(1), np.int16(1)]):
        assert (number * gpu.zeros(1, dtype)).dtype == (number * np.zeros(1, dtype)).dtype


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_conversions_between_all_dtypes(gpu):
    for source, target in itertools.product([*ALL, BFLOAT16], repeat=2):
        numbers = [0, 1, 2, 100, 127] if source.kind in "biu" else [0, 0.5, 1, 2.75, 100.9, 127]
        if source.kind in "iu":
            numbers += [-1, -129, 300, 70_001]
        host = np.array(numbers).astype(source)
        assert gpu.asarray(host).astype(target).numpy().tobytes() == host.astype(target).tobytes()
    # C leaves these open. Here they are the same on every device.
    edges = gpu.asarray([np.nan, 1e30, -1e30])
    assert edges.astype("int64").numpy().tolist() == [0, 2**63 - 1, -(2**63)]


def test_bfloat16_rounds_after_each_step(gpu):
    host = np.linspace(-3, 300, 101).astype(BFLOAT16)
    x = gpu.asarray(host)
    assert ((x * x + x) / x).numpy().tobytes() == ((host * host + host) / host).tobytes()


@given(
    st.sampled_from([operator.add, operator.mul, operator.truediv, operator.lt, operator.ne]),
    hnp.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=4, max_dims=4),
    st.data(),
)
def test_operators_broadcast_any_views(gpu, function, given_shapes, data):
    (a, x), (b, y) = (draw_array(data, gpu, shape, REALS) for shape in given_shapes.input_shapes)
    # NumPy compares these two exactly, and here they are promoted to float64.
    if {a.dtype.str[1:], b.dtype.str[1:]} != {"i8", "u8"}:
        assert_agrees(function(x, y), function(a, b))


@given(st.integers(0, 6), st.data())
def test_an_update_in_place_may_overlap_its_operand(gpu, size, data):
    host, device = draw_array(data, gpu, (size, size), ALL[1:], is_tame=True)
    pick = data.draw(st.sampled_from([np.s_[...], np.s_[::-1], np.s_[:, ::-1], np.s_[:1]]))
    for array in host, device:
        before = array * 2
        array += array.T[pick]
        array *= array[pick] - before
    assert_agrees(device, host)


STEPS = [xp.sin, xp.square, xp.abs, xp.tanh, lambda x: x / 3, lambda x: x + x.T.T, lambda x: x - 1]


@given(shapes, st.lists(st.sampled_from(STEPS), max_size=40), st.data())
def test_lazy_and_eager_evaluation_give_the_same_bits(gpu, shape, steps, data):
    _, lazy = draw_array(data, gpu, shape, ALL[1:])
    eager = lazy
    for step in steps:
        lazy = step(lazy)
        eager = step(eager).evaluate()
    np.testing.assert_array_equal(xp.sum(lazy).numpy(), xp.sum(eager).numpy(), strict=True)
    np.testing.assert_array_equal(lazy.numpy(), eager.numpy(), strict=True)


def test_an_expressions_own_kernel_gives_the_interpreters_bits(start_server, monkeypatch):
    host = np.random.default_rng(0).normal(size=(70, 300)).astype("float32")

    def compute(policy):
        monkeypatch.setenv("REMGPU_COMPILE_EXPRESSIONS", policy)
        with remgpu.connect(start_server(devices=KERNEL_DEVICE).url).context() as gpu:
            x = gpu.asarray(host)
            terms = xp.where(x > 0, xp.sin(x) * x, x.astype("float16") / 3)
            return [each.numpy().tobytes() for each in (xp.sum(terms, axis=0), x.T[[3, -1]], terms)]

    assert compute("always") == compute("never")


def test_where_and_clip(gpu):
    host = np.arange(-3, 4, dtype="int8")
    x = gpu.asarray(host)
    assert_agrees(xp.where(x > 0, x, 0.5), np.where(host > 0, host, 0.5))
    assert_agrees(xp.clip(x, -1, 1000), np.clip(host, -1, 127))
    assert_agrees(x < 1000, host < 1000)


def test_numpys_ufuncs_run_on_the_device_or_raise(gpu):
    host = np.arange(6.0).reshape(2, 3)
    x = gpu.asarray(host)
    assert_agrees(np.arctan2(np.exp(x), 2), np.arctan2(np.exp(host), 2), ulps=16)
    assert_agrees(np.add.reduce(x), host.sum(axis=0))
    assert_agrees(np.std(x, axis=1, ddof=1), host.std(axis=1, ddof=1))
    assert np.multiply(x, 2, out=x) is x
    assert_agrees(x, host * 2)
    with pytest.raises(TypeError, match="cbrt cannot run on the device"):
        np.cbrt(x)
    with pytest.raises(TypeError, match="add with where"):
        np.add(x, 1, where=x > 0)
    with pytest.raises(TypeError, match="upload it with asarray"):
        host + x


def test_a_single_element_formats_and_compares(gpu):
    x = gpu.asarray([1.0, 2.0])
    assert (f"{x @ x:.1f}", f"{x[1]}") == ("5.0", "2.0")
    assert x @ x == 5
    assert max(x) < 3
    assert 2 in x
    assert "abc"[xp.argmax(x)] == "b"


def test_mistakes_are_raised_at_the_call(gpu):
    x = gpu.zeros(3, "int8")
    with raises(ValueError, "LENGTH_MISMATCH", r"\[3\] and \[2\] cannot be broadcast"):
        x + x[1:]
    with raises(TypeError, "TYPE_MISMATCH", "float64 cannot be stored in int8"):
        x /= 2
    with raises(ValueError, "INVALID_VALUE", "300 does not fit in int8"):
        x + 300
    with raises(ValueError, "INVALID_VALUE", "negative power"):
        x**-1
    with raises(ValueError, "INVALID_VALUE", "broadcast view cannot be written"):
        xp.broadcast_to(x, (2, 3))[...] = x
    with pytest.raises(TypeError, match="unsupported operand"):
        x + "1"
    gpu.synchronize()
