import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import get_blas_funcs

from remgpu import blas, errors
from support import raises
from support.operands import assert_close, blas_dtypes, coefficients, draw_operand

sizes = st.integers(1, 5)
flags = st.integers(0, 1)
transposes = st.integers(0, 2)
# Keeps triangular systems well conditioned.
HEAVY_DIAGONAL = 4


def check(name, arguments, output, **options):
    """Calls the routine here and in SciPy with the same arguments. `output` is the written one."""

    def on_host(value):
        return value.host.copy() if hasattr(value, "host") else value

    def on_device(value):
        return getattr(value, "device", value)

    expected = get_blas_funcs(name, dtype=output.host.dtype)(
        *map(on_host, arguments), **{key: on_host(value) for key, value in options.items()}
    )
    result = getattr(blas, name)(
        *map(on_device, arguments), **{key: on_device(value) for key, value in options.items()}
    )
    assert result is output.device
    output.assert_became(expected)


def stored(shape, trans):
    return shape[::-1] if trans else shape


@given(blas_dtypes, sizes, sizes, transposes, st.data())
def test_gemv_and_ger(gpu, dtype, m, n, trans, data):
    alpha, beta = data.draw(coefficients(dtype)), data.draw(coefficients(dtype))
    a, x, y = (draw_operand(data, gpu, s, dtype) for s in [stored((m, n), trans), (n,), (m,)])
    check("gemv", [alpha, a, x, beta, y], y, trans=trans)
    name = data.draw(st.sampled_from(["geru", "gerc"])) if dtype.kind == "c" else "ger"
    check(name, [alpha, *stored((y, x), trans)], a, a=a)


@given(blas_dtypes, sizes, flags, st.data())
def test_symv_and_hemv(gpu, dtype, n, lower, data):
    alpha, beta = data.draw(coefficients(dtype)), data.draw(coefficients(dtype))
    a, x, y = (draw_operand(data, gpu, shape, dtype) for shape in [(n, n), (n,), (n,)])
    check("hemv" if dtype.kind == "c" else "symv", [alpha, a, x, beta, y], y, lower=lower)


@pytest.mark.parametrize("name", ["trmv", "trsv"])
@given(blas_dtypes, sizes, flags, transposes, flags, st.data())
def test_triangular_with_a_vector(gpu, name, dtype, n, lower, trans, diag, data):
    a = draw_operand(data, gpu, (n, n), dtype, HEAVY_DIAGONAL)
    x = draw_operand(data, gpu, (n,), dtype)
    check(name, [a, x], x, lower=lower, trans=trans, diag=diag)


@given(blas_dtypes, sizes, sizes, sizes, transposes, transposes, st.data())
def test_gemm(gpu, dtype, m, n, k, trans_a, trans_b, data):
    alpha, beta = data.draw(coefficients(dtype)), data.draw(coefficients(dtype))
    shapes = [stored((m, k), trans_a), stored((k, n), trans_b), (m, n)]
    a, b, c = (draw_operand(data, gpu, shape, dtype) for shape in shapes)
    check("gemm", [alpha, a, b, beta, c], c, trans_a=trans_a, trans_b=trans_b)


@given(blas_dtypes, sizes, sizes, flags, flags, st.data())
def test_symm_and_hemm(gpu, dtype, m, n, side, lower, data):
    alpha, beta = data.draw(coefficients(dtype)), data.draw(coefficients(dtype))
    shapes = [(n, n) if side else (m, m), (m, n), (m, n)]
    a, b, c = (draw_operand(data, gpu, shape, dtype) for shape in shapes)
    name = data.draw(st.sampled_from(["hemm", "symm"])) if dtype.kind == "c" else "symm"
    check(name, [alpha, a, b, beta, c], c, side=side, lower=lower)


@given(blas_dtypes, sizes, sizes, flags, flags, st.data())
def test_syrk_and_herk(gpu, dtype, n, k, trans, lower, data):
    a, c = (draw_operand(data, gpu, shape, dtype) for shape in [stored((n, k), trans), (n, n)])
    check("syrk", [1.5, a, -0.5, c], c, trans=trans, lower=lower)
    if dtype.kind == "c":
        check("herk", [1.5, a, -0.5, c], c, trans=2 * trans, lower=lower)


@pytest.mark.parametrize("name", ["trmm", "trsm"])
@given(blas_dtypes, sizes, sizes, flags, flags, transposes, flags, st.data())
def test_triangular_with_a_matrix(gpu, name, dtype, m, n, side, lower, trans, diag, data):
    a = draw_operand(data, gpu, (n, n) if side else (m, m), dtype, HEAVY_DIAGONAL)
    b = draw_operand(data, gpu, (m, n), dtype)
    alpha = data.draw(coefficients(dtype))
    check(name, [alpha, a, b], b, side=side, lower=lower, trans_a=trans, diag=diag)


@pytest.mark.parametrize("left", [1, 2, 3])
@given(blas_dtypes, st.lists(st.integers(0, 4), min_size=4, max_size=4), st.data())
def test_matmul_matches_numpy(gpu, left, dtype, extents, data):
    batch, m, k, n = extents
    right_shape = data.draw(st.sampled_from([(k, n), (k,), (batch, k, n), (1, k, n)]))
    a = draw_operand(data, gpu, (batch, m, k)[-left:], dtype)
    b = draw_operand(data, gpu, right_shape, dtype)
    assert_close(a.device @ b.device, a.host @ b.host, dtype)


def test_a_missing_output_starts_as_zeros(gpu):
    host = np.array([[1.0, 2.0], [3.0, 4.0]])
    a = gpu.asarray(host)
    assert_close(blas.ger(2, a[0], a[1]), 2 * np.outer(*host), float)
    assert_close(blas.syrk(1, a), np.triu(host @ host.T), float)
    assert_close(blas.symv(1, a, a[0]), [5, 10], float)
    assert_close(blas.symm(1, a, a), [[7, 10], [14, 20]], float)


def test_mixed_precision(gpu):
    host = np.arange(16).reshape(4, 4)
    halves, small, wide = gpu.asarray(host, "f2"), gpu.asarray(host, "i1"), gpu.zeros((4, 4), "i4")
    singles = gpu.asarray(host, "f4")
    assert_close(blas.gemm(1, singles, singles, compute="fast_tf32"), host @ host, "f4")
    if "blas.gemm_ex" in gpu.device.capabilities:
        assert np.array_equal(halves @ halves[0], host @ host[0])
        assert np.array_equal(blas.gemm(1, small, small, c=wide), host @ host)
    else:
        with raises(errors.UnsupportedError, "UNSUPPORTED"):
            blas.gemm(1, halves, halves).numpy()


def test_mistakes_say_why(gpu):
    a, x = gpu.zeros((2, 3)), gpu.zeros(9)
    with raises(ValueError, "LENGTH_MISMATCH", r"\(2, 3\) and \(2, 3\)"):
        a @ a
    with raises(ValueError, "LENGTH_MISMATCH", r"x must have shape \(3,\), not \(2,\)"):
        blas.gemv(1, a, x[:2])
    with raises(ValueError, "LENGTH_MISMATCH", "a must have two dimensions"):
        blas.trsv(x, x)
    with raises(ValueError, "LENGTH_MISMATCH", "batch of 2, but b is a batch of 3"):
        gpu.zeros((2, 1, 1)) @ gpu.zeros((3, 1, 1))
    with raises(ValueError, "LENGTH_MISMATCH", r"c must have shape \(2, 2\)"):
        blas.gemm(1, a, a.T, c=gpu.zeros((4, 2, 2)))
    with raises(ValueError, "INVALID_VALUE", "trans must be one of 0, 1, 2"):
        blas.gemv(1, a, x[:2], trans="T")
    with pytest.raises(TypeError, match="upload it with asarray"):
        a @ np.zeros(3)
