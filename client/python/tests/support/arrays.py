"""Strategies for arrays of any dtype and strides, and comparison with NumPy's results."""

import ml_dtypes
import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [np.dtype(name) for name in ("float16", "float32", "float64")]
COMPLEXES = [np.dtype("complex64"), np.dtype("complex128")]
REALS = [np.dtype(bool), *INTEGERS, *FLOATS]
ALL = REALS + COMPLEXES
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)

shapes = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)
full_shapes = hnp.array_shapes(max_dims=3, max_side=5)


def elements(dtype, is_tame):
    """Tame ones are small quarters, whose sums and products are exact. Others are anything."""
    if not is_tame:
        return hnp.from_dtype(dtype)
    wholes = st.integers(0 if dtype.kind in "bu" else -8, 1 if dtype.kind == "b" else 8)
    if dtype.kind == "c":
        return st.builds(complex, wholes, wholes).map(lambda value: value / 4)
    return wholes.map(lambda value: value / 4) if dtype.kind == "f" else wholes


def draw_array(data, gpu, shape, dtypes=ALL, is_tame=False):
    """The same view on the host and on the device. It may have gaps, or run backwards or across."""
    dtype = data.draw(st.sampled_from(dtypes))
    steps = [data.draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    is_transposed = data.draw(st.booleans())
    whole_shape = [extent * abs(step) for extent, step in zip(shape, steps, strict=True)]
    stored = tuple(whole_shape[::-1] if is_transposed else whole_shape)
    whole = data.draw(hnp.arrays(dtype, stored, elements=elements(dtype, is_tame))).copy()
    index = (*(slice(None, None, step) for step in steps), ...)
    return [(each.T if is_transposed else each)[index] for each in (whole, gpu.asarray(whole))]


def assert_agrees(actual, expected, ulps=0, scale=0):
    """In shape, dtype and values. An error may be `ulps` of the value, or of `scale`."""
    expected = np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind in "fc" and ulps:
        info = np.finfo(expected.dtype)
        near = {"rtol": ulps * info.eps, "atol": ulps * (info.eps * scale + info.smallest_normal)}
        np.testing.assert_allclose(actual.numpy(), expected, **near)
    else:
        np.testing.assert_array_equal(actual.numpy(), expected)
