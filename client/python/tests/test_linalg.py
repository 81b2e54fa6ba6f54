"""Factorisations, Fourier transforms and sparse matrices against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import remgpu
from remgpu import errors, sparse, xp
from support import raises
from support.arrays import assert_agrees
from support.operands import blas_dtypes, random_array, seeds

sizes = st.integers(0, 5)
batches = st.sampled_from([(), (2,), (0,), (2, 1)])


def assert_near(actual, expected):
    assert_agrees(actual, expected, ulps=500, scale=1)


@given(seeds, batches, sizes, sizes, blas_dtypes, st.booleans())
def test_factors_of_any_matrix(gpu, seed, batch, m, n, dtype, is_full):
    host = random_array(seed, (*batch, n, m), dtype).mT
    a = gpu.asarray(host.mT).mT
    k = min(m, n)
    q, r = xp.linalg.qr(a, mode="complete" if is_full else "reduced")
    assert_near(q @ xp.triu(r), host)
    u, values, vh = xp.linalg.svd(a, full_matrices=is_full)
    assert_near((u[..., :k] * values[..., None, :]) @ vh[..., :k, :], host)
    for basis in q, u, vh.mT:
        products = xp.conj(basis).mT @ basis
        assert_near(products, np.broadcast_to(np.eye(basis.shape[-1], dtype=dtype), products.shape))
    assert_near(xp.linalg.svdvals(a), np.linalg.svdvals(host))
    rows, lower, upper = xp.linalg.lu(a)
    assert_near(lower @ upper, np.take_along_axis(host, rows.numpy()[..., None], -2))


@given(seeds, batches, sizes, blas_dtypes)
def test_factors_of_a_positive_definite_matrix(gpu, seed, batch, n, dtype):
    root = random_array(seed, (*batch, n, n), dtype)
    host = (root @ root.conj().mT) / 4 + np.eye(n, dtype=dtype)
    a = gpu.asarray(host)
    for name in ["cholesky", "inv", "pinv", "det", "eigvalsh"]:
        assert_near(getattr(xp.linalg, name)(a), getattr(np.linalg, name)(host))
    assert_near(xp.linalg.cholesky(a, upper=True), np.linalg.cholesky(host, upper=True))
    for b in root, np.ones(n, dtype):
        assert_near(xp.linalg.solve(a, gpu.asarray(b)), np.linalg.solve(host, b))
    values, vectors = xp.linalg.eigh(xp.tril(a))
    assert_near(vectors * values[..., None, :], host @ vectors.numpy())
    values, vectors = xp.linalg.eig(gpu.asarray(root))
    assert_near(vectors * values[..., None, :], root @ vectors.numpy())
    assert_near(xp.linalg.slogdet(gpu.asarray(root)).sign, np.linalg.slogdet(root).sign)


def test_an_unfit_matrix_says_why(gpu):
    both = gpu.asarray([np.eye(2), [[1, 2], [2, 4]]])
    with raises(np.linalg.LinAlgError, "BAD_MATRIX", "at 1 in the batch, the matrix is singular"):
        xp.linalg.inv(both)
    with raises(errors.LinAlgError, "BAD_MATRIX", "not positive definite"):
        xp.linalg.cholesky(-both)
    with raises(errors.LinAlgError, "BAD_MATRIX", "NaN or infinite"):
        xp.linalg.svd(both / 0)
    with raises(ValueError, "LENGTH_MISMATCH", "must be square"):
        xp.linalg.eigh(both[:, :1])
    assert xp.linalg.det(both).numpy().tolist() == [1, 0]
    assert xp.linalg.matrix_rank(both).numpy().tolist() == [2, 1]


def test_a_workspace_counts_against_the_hosts_memory(start_server):
    with remgpu.connect(start_server("--host-memory", "64MiB").url).context() as small:
        with raises(MemoryError, "OUT_OF_MEMORY"):
            xp.linalg.svd(xp.eye(700, device=small))
        assert float(xp.linalg.det(xp.eye(70, device=small))) == 1


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
@given(seeds, st.none() | st.integers(1, 13), st.sampled_from(["backward", "ortho", "forward"]))
def test_fourier_transforms(gpu, name, seed, n, norm):
    host = random_array(seed, (7, 2), "float32" if name in ("rfft", "ihfft") else "complex128")
    options = {"n": n, "axis": 0, "norm": norm}
    assert_near(
        getattr(xp.fft, name)(gpu.asarray(host), **options), getattr(np.fft, name)(host, **options)
    )


def test_transforms_of_several_axes(gpu):
    host = random_array(0, (3, 4, 5), "float64")
    spectrum = xp.fft.rfftn(gpu.asarray(host))
    assert_near(xp.fft.fftshift(spectrum), np.fft.fftshift(np.fft.rfftn(host)))
    assert_near(xp.fft.irfftn(spectrum, s=host.shape), host)
    assert_near(xp.fft.fftfreq(5, d=0.5, device=gpu), np.fft.fftfreq(5, 0.5))


@given(seeds, st.integers(0, 60), st.integers(0, 60), blas_dtypes, st.booleans())
def test_sparse_products(gpu, seed, m, n, dtype, has_full_row):
    host = random_array(seed, (m, n), dtype)
    host[has_full_row:] *= abs(host[has_full_row:].real) < 0.05
    matrix = sparse.CsrMatrix(scipy.sparse.coo_array(host), device=gpu)
    dense = random_array(seed + 1, (3, n), dtype)
    assert_near(matrix @ gpu.asarray(dense).T, host @ dense.T)
    assert_near(matrix @ gpu.asarray(dense)[1, ::-1], host @ dense[1, ::-1])
    assert_agrees(matrix.diagonal(), host.diagonal())


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_conjugate_gradients(gpu, dtype):
    weights = np.geomspace(3, 3000, 200)
    side = np.full(199, 1j if dtype == "complex128" else 1)
    host = scipy.sparse.diags_array([side, weights, side.conj()], offsets=[-1, 0, 1], dtype=dtype)
    a = sparse.CsrMatrix(host, device=gpu)
    b = gpu.asarray(np.ones(200, dtype))
    x, report = sparse.cg(a, b)
    assert (report.stop_reason, x.dtype) == ("converged", dtype)
    assert report.value <= 1e-5 * np.sqrt(200)
    assert np.linalg.norm(host @ x.numpy() - 1) < 2e-5 * np.sqrt(200)
    assert sparse.cg(a, b, preconditioner=1)[1].iterations > 3 * report.iterations
    assert sparse.cg(a, b, x, rtol=1e-4)[1].iterations == 0
    assert sparse.cg(a, b, maxiter=2)[1].stop_reason == "limit"


def test_a_bad_sparse_structure_is_named(gpu):
    for part, value, message in [
        ("indices", 7, "entry 1 is in column 7, but there are only 3"),
        ("indices", -1, "negative index -1"),
        ("indptr", 3, "row 1 starts at 3, but ends at 2"),
    ]:
        host = scipy.sparse.csr_array(np.eye(3))
        getattr(host, part)[1] = value
        with raises(ValueError, "INVALID_VALUE", message):
            sparse.CsrMatrix(host, device=gpu)
