"""A wrong dtype is raised by the call that has it, and leaves the context as it was."""

from types import SimpleNamespace

import pytest

from remgpu import blas, errors
from support import DEVICE, raises

# Each takes arrays of one dtype: a matrix `a`, vectors `x` and `y`, and elements `e` and `f`.
# Where it takes two such sets, the second stands for one operand.
CALLS = {
    "gemv": lambda p, q: blas.gemv(1, p.a, q.x),
    "dot": lambda p, q: blas.dot(p.x, q.y, out=p.e),
    "scal": lambda p, q: blas.scal(q.e, p.x),
    "axpy": lambda p, q: blas.axpy(p.x, q.y),
    "axpy's a": lambda p, q: blas.axpy(p.x, p.y, a=q.e),
    "copy": lambda p, q: blas.copy(p.x, q.y),
    "swap": lambda p, q: blas.swap(p.x, q.y),
    "multiply": lambda p, q: blas.multiply(p.x, q.y),
    "divide's out": lambda p, q: blas.divide(p.x, p.x, out=q.y),
    "dot's out": lambda p, q: blas.dot(p.x, p.y, out=q.e),
    "nrm2's out": lambda p, q: blas.nrm2(p.x, out=q.e),
    "calculate": lambda p, q: blas.calculate("+", p.e, q.f),
    "rot": lambda p, q: blas.rot(p.x, p.y, p.e, q.f),
    "rotg": lambda p, q: blas.rotg(p.e, q.f),
    "rotm": lambda p, q: blas.rotm(p.x, q.y, [-2, 0, 0, 0, 0]),
    "rotmg": lambda p, q: blas.rotmg(p.e, p.f, p.x[0], q.x[1]),
    "gemv's alpha": lambda p, q: blas.gemv(q.e, p.a, p.x),
    "ger": lambda p, q: blas.ger(1, p.x, p.y, a=q.a),
    "symv": lambda p, q: blas.symv(1, p.a, p.x, 0, q.y),
    "trsv": lambda p, q: blas.trsv(p.a, q.x, diag=True),
    "gemm's c": lambda p, q: blas.gemm(1, p.a, p.a, 0, q.a.copy()),
    "symm": lambda p, q: blas.symm(1, p.a, q.a),
    "syrk": lambda p, q: blas.syrk(q.e, p.a),
    "trmm": lambda p, q: blas.trmm(1, p.a, q.a.copy()),
}


def arrays(place, dtype):
    shapes = {"a": (2, 2), "x": 2, "y": 2, "e": (), "f": ()}
    return SimpleNamespace(**{name: place.zeros(shape, dtype) for name, shape in shapes.items()})


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_other_dtypes_and_mixed_ones_are_refused_at_the_call(client, gpu, call):
    # A job sends nothing, so there the refusal cannot be the server's.
    for place in [gpu, client.new_job(DEVICE)]:
        doubles, singles, integers = (arrays(place, each) for each in ["f8", "f4", "i4"])
        call(doubles, doubles)
        with raises(errors.DTypeError, "TYPE_MISMATCH", "float32"):
            call(doubles, singles)
        with raises(errors.DTypeError, "TYPE_MISMATCH", "int32"):
            call(integers, integers)
    gpu.synchronize()


def test_what_must_be_real_or_an_index(client):
    job = client.new_job(DEVICE)
    real, both, small = (arrays(job, each) for each in ["f8", "c16", "i1"])
    for call, message in [
        (lambda: blas.scal(1j, real.x), "a is complex, but must be float64"),
        (lambda: blas.gemv(1, real.a, real.x, 1j), "beta is complex"),
        (lambda: blas.herk(1j, both.a), "alpha is complex"),
        (lambda: blas.rot(both.x, both.y, both.e, both.f), "c is complex128"),
        (lambda: blas.rotm(both.x, both.y, [-2, 0, 0, 0, 0]), "must be float32 or float64"),
        (lambda: blas.calculate("sqrt", both.e), "must be float32 or float64"),
        (lambda: blas.iamax(real.x, out=real.e), "must be int64"),
        (lambda: blas.gemm(1, small.a, small.a), "float32 or int32, not int8"),
    ]:
        with raises(errors.DTypeError, "TYPE_MISMATCH", message):
            call()


def test_a_complex_vector_takes_real_elements_where_blas_does(gpu):
    x = gpu.asarray([3j, 4])
    y = gpu.asarray([1j, 2])
    two, zero, one = gpu.asarray([2.0, 0.0, 1.0])
    blas.rot(blas.scal(two, x), y, zero, one)
    assert (x.numpy().tolist(), y.numpy().tolist()) == ([1j, 2], [-6j, -8])
    assert int(blas.iamax(y, out=gpu.zeros((), "uint64"))) == 2
