import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import blas as scipy_blas

from remgpu import blas, errors
from support import raises
from support.operands import assert_close, blas_dtypes, coefficients, draw_operand

lengths = st.integers(1, 40)
real_dtypes = st.sampled_from(["float32", "float64"]).map(np.dtype)


def scipys(name, dtype):
    if name == "asum" and dtype.kind == "c":
        return scipy_blas.scasum if dtype == np.complex64 else scipy_blas.dzasum
    return scipy_blas.get_blas_funcs(name, dtype=dtype)


def draw_pair(data, gpu, dtype):
    shape = (data.draw(lengths),)
    return draw_operand(data, gpu, shape, dtype), draw_operand(data, gpu, shape, dtype)


@given(blas_dtypes, st.booleans(), st.data())
def test_axpy_and_scal(gpu, dtype, is_on_device, data):
    (x, y), a = draw_pair(data, gpu, dtype), data.draw(coefficients(dtype))
    coefficient = gpu.asarray([7, a], dtype)[1] if is_on_device else dtype.type(a)
    assert blas.axpy(x.device, y.device, a=coefficient) is y.device
    y.assert_became(scipys("axpy", dtype)(x.host, y.host.copy(), a=a))
    blas.scal(coefficient, x.device)
    x.assert_became(scipys("scal", dtype)(a, x.host.copy()))


@given(blas_dtypes, st.data())
def test_swap_copy_multiply_and_divide(gpu, dtype, data):
    x, y = draw_pair(data, gpu, dtype)
    old_x, old_y = x.host.copy(), y.host.copy()
    assert_close(blas.divide(x.device, y.device), old_x / old_y, dtype)
    blas.swap(x.device, y.device)
    x.assert_became(old_y)
    y.assert_became(old_x)
    blas.multiply(x.device, y.device, out=y.device)
    y.assert_became(old_x * old_y)
    blas.copy(y.device, x.device)
    x.assert_became(old_x * old_y)


@given(blas_dtypes, st.data())
def test_reductions(gpu, dtype, data):
    x, y = draw_pair(data, gpu, dtype)
    for name, operands in [("dotu", [x, y]), ("dotc", [x, y]), ("nrm2", [x]), ("asum", [x])]:
        expected = scipys(name, dtype)(*[operand.host for operand in operands])
        routine, arrays = getattr(blas, name), [operand.device for operand in operands]
        result = routine(*arrays)
        assert type(result) is type(expected)
        assert_close(result, expected, dtype)
        out = gpu.zeros(3, dtype if len(operands) == 2 else x.host.real.dtype)
        routine(*arrays, out=out[1])
        assert out.numpy().tolist() == [0, result, 0]


@given(st.lists(st.integers(-3, 3), min_size=1), blas_dtypes, st.sampled_from([1, -1, 2, -2]))
def test_indices_are_the_views_first_of_equals(gpu, values, dtype, step):
    x, sizes = gpu.asarray(values, dtype)[::step], np.abs(values)[::step]
    assert (blas.iamax(x), blas.iamin(x)) == (sizes.argmax(), sizes.argmin())
    assert int(blas.iamax(x, out=gpu.zeros((), "int64"))) == sizes.argmax() + 1


@given(blas_dtypes, st.data())
def test_rotg_and_rot(gpu, dtype, data):
    x, y = draw_pair(data, gpu, dtype)
    c, s = blas.rotg(x.device[0].copy(), y.device[0].copy())
    expected_c, expected_s = scipys("rotg", dtype)(x.host[0], y.host[0])
    # SciPy declares a complex c, of which BLAS sets only the real part.
    expected_c = np.real(expected_c)
    assert_close([c.item(), s.item()], [expected_c, expected_s], dtype)
    blas.rot(x.device, y.device, *data.draw(st.sampled_from([(c, s), (c.item(), s.item())])))
    new_x = expected_c * x.host + expected_s * y.host
    y.assert_became(expected_c * y.host - np.conj(expected_s) * x.host)
    x.assert_became(new_x)


@given(real_dtypes, st.data())
def test_rotmg_and_rotm(gpu, dtype, data):
    x, y = draw_pair(data, gpu, dtype)
    inputs = [2.0, 3.0, x.host[0], y.host[0]]
    param = blas.rotmg(*gpu.asarray(inputs, dtype))
    expected = scipys("rotmg", dtype)(*inputs)
    blas.rotm(x.device, y.device, data.draw(st.sampled_from([param, expected])))
    new_x, new_y = scipys("rotm", dtype)(x.host.copy(), y.host.copy(), expected)
    x.assert_became(new_x)
    y.assert_became(new_y)


def test_empty_and_many_dimensional_vectors(gpu):
    empty, square = gpu.zeros(4)[9::-2][5:], gpu.asarray([[1.0, 2.0], [2.0, -4.0]])
    assert (blas.dot(empty, empty), blas.nrm2(empty), blas.iamax(empty)) == (0, 0, None)
    assert (blas.nrm2(square), blas.iamax(square)) == (5, 3)


def test_calculate(gpu):
    nine, two = gpu.asarray([9.0, 2.0])
    binary = {"+": 11, "-": 7, "*": 18, "/": 4.5, "<": 0, "<=": 0, "==": 0}
    assert {name: float(blas.calculate(name, nine, two)) for name in binary} == binary
    ties = {"<": 0, "<=": 1, "==": 1}
    assert {name: float(blas.calculate(name, 2, two)) for name in ties} == ties
    assert float(blas.calculate("<=", 1, two)) == 1
    blas.calculate("negate", blas.calculate("sqrt", nine), out=two)
    assert float(two) == -3
    with raises(ValueError, "INVALID_VALUE", "operator must be one of"):
        blas.calculate("%", nine, two)


def test_mistakes_say_why(gpu):
    x = gpu.zeros(4)
    with raises(errors.InvalidArgumentError, "LENGTH_MISMATCH", r"\(3,\).*\(4,\)"):
        blas.dot(x[:3], x)
    with raises(errors.DTypeError, "TYPE_MISMATCH", "float32"):
        blas.dot(x, gpu.zeros(4, "float32"))
    with raises(errors.InvalidArgumentError, "INVALID_VALUE", "contiguous"):
        blas.nrm2(x.reshape(2, 2).T)
    with raises(errors.InvalidArgumentError, "LENGTH_MISMATCH", "out must have one element"):
        blas.nrm2(x, out=x)
    with pytest.raises(TypeError, match=r"y must be a remgpu\.Array, not ndarray"):
        blas.axpy(x, np.zeros(4))
    with pytest.raises(TypeError, match="a must be a number, not str"):
        blas.scal("2", x)
