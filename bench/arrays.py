"""Measures array expressions, sparse products and top-k search, and prints the rows as JSON.

The work runs from Python in a shared context. Then CuPy, jax.jit and PyTorch do the same on the
card's own host, if they are named. A time is the median of the host's clock around finished
work, with each result evaluated, after a warm-up in which hot expressions get their own kernels.
"""

import argparse
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from python_client import own_server

import remgpu
from remgpu import sparse, xp

COLUMNS = 4096
RUNS = 15
SMALL_CALLS = 2000
CG_STEPS = 200
QUERIES = 256
WIDTH = 384
BEST = 10

# Each takes a namespace and an array.
EXPRESSIONS: dict[str, Callable[[Any, Any], Any]] = {
    "haversine": lambda m, a: (
        2 * m.asin(m.sqrt(m.sin(a / 2) ** 2 + m.cos(a) * m.cos(a * 0.5) * m.sin(a * 0.25) ** 2))
    ),
    "softmax": lambda m, a: (
        (e := m.exp(a - m.max(a, axis=1, keepdims=True))) / m.sum(e, axis=1, keepdims=True)
    ),
    "standardise": lambda m, a: (a - m.mean(a, axis=0)) / m.std(a, axis=0),
    "stencil": lambda m, a: (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]) / 4,
    "squared-error": lambda m, a: m.sum((a - 0.5) ** 2),
}


@dataclass
class Bench:
    gpu: remgpu.Context
    # On the same device, by another connection.
    neighbour: remgpu.Context
    # All sizes are divided by about this.
    shrink: int
    warm_seconds: float
    # By name, those to compare with.
    libraries: dict[str, Any]

    def milliseconds(self, work: Callable[[], object], wait: Callable[[], object]) -> list[float]:
        """The lowest, the median and the highest."""
        times: list[float] = []
        warm_at = time.perf_counter() + self.warm_seconds
        while len(times) < RUNS:
            start = time.perf_counter()
            result = work()
            wait()
            if start > warm_at:
                times.append((time.perf_counter() - start) * 1e3)
            del result
        return [min(times), statistics.median(times), max(times)]

    def row(
        self, name: str, work: Callable[[], object], calls: int = 1, **baselines: float | None
    ) -> dict[str, Any]:
        lowest, median, highest = self.milliseconds(work, self.gpu.synchronize)
        known = {key: value / calls for key, value in baselines.items() if value is not None}
        print(f"{name}: {median / calls:.4g} ms; {known}", file=sys.stderr)
        spread = [lowest / calls, highest / calls]
        return {"name": name, "unit": "ms", "value": median / calls, "spread": spread} | {
            "baselines": known
        }

    def beside(self, name: str, prepare: Callable[[Any], Callable[[], Any]]) -> float | None:
        """The median time of the work that `prepare` makes of a library, if that is at hand."""
        library = self.libraries.get(name)
        if library is None:
            return None
        waits = {
            "cupy": lambda: library.cuda.runtime.deviceSynchronize(),
            "torch": lambda: library.cuda.synchronize(),
            "jax": lambda: None,
        }
        return self.milliseconds(prepare(library), waits[name])[1]


def check(what: str, found: Any, expected: Any, tolerance: float = 1e-3) -> None:
    if not np.allclose(np.asarray(found), np.asarray(expected), rtol=tolerance, atol=tolerance):
        raise SystemExit(f"{what} is wrong")


def array_rows(bench: Bench) -> Iterator[dict[str, Any]]:
    # Repeated rows, so that NumPy can check a result from a small part of the array.
    part = np.random.default_rng(1).random((64, COLUMNS), np.float32)
    repeats = max(1024 // bench.shrink, 1)
    a = xp.tile(bench.gpu.asarray(part), (repeats, 1))

    def with_cupy(expression: Any, cupy: Any) -> Callable[[], Any]:
        return partial(expression, cupy, cupy.tile(cupy.asarray(part), (repeats, 1)))

    def with_jax(expression: Any, jax: Any) -> Callable[[], Any]:
        compiled = jax.jit(partial(expression, jax.numpy))
        local = jax.numpy.tile(part, (repeats, 1))
        return lambda: compiled(local).block_until_ready()

    for name, expression in EXPRESSIONS.items():
        cupy = bench.beside("cupy", partial(with_cupy, expression))
        jax = bench.beside("jax", partial(with_jax, expression))
        yield bench.row(f"array/{name}", partial(expression, xp, a), cupy=cupy, jax=jax)
        found = expression(xp, a)
        expected = expression(np, part)
        check(name, found[: len(expected)] if found.ndim else found / repeats, expected)

    target = xp.empty_like(a)
    copy = bench.milliseconds(lambda: remgpu.blas.copy(a, target), bench.gpu.synchronize)[1]
    yield bench.row("array/transpose", a.T.copy, copy=copy)
    check("transpose", a.T.copy()[:, :64], part.T)

    def small_sums(x: Any) -> Callable[[], None]:
        def work() -> None:
            for _ in range(SMALL_CALLS):
                (x + x).evaluate() if isinstance(x, remgpu.Array) else x + x

        return work

    x = part[0, :1024]
    cupy = bench.beside("cupy", lambda cupy: small_sums(cupy.asarray(x)))
    yield bench.row("array/small", small_sums(bench.gpu.asarray(x)), SMALL_CALLS, cupy=cupy)
    check("a small sum", bench.gpu.asarray(x) + bench.gpu.asarray(x), x + x)


def poisson(side: int) -> Any:
    rows = side * side
    beside = np.where(np.arange(1, rows) % side, -1.0, 0.0)
    diagonals = [-1.0, beside, 4.0, beside, -1.0]
    matrix = scipy.sparse.diags(diagonals, [-side, -1, 0, 1, side], (rows, rows), "csr")
    matrix.eliminate_zeros()
    return matrix


def plain_cg(m: Any, matrix: Any, b: Any) -> Any:
    """CG_STEPS steps, as a user of CuPy or NumPy would write them."""
    x = m.zeros_like(b)
    r = b.copy()
    p = b.copy()
    rho = r @ r
    for _ in range(CG_STEPS):
        q = matrix @ p
        alpha = rho / (p @ q)
        x += alpha * p
        r -= alpha * q
        rho, before = r @ r, rho
        p = r + rho / before * p
    return x


def sparse_rows(bench: Bench, side: int, size: str) -> Iterator[dict[str, Any]]:
    host = poisson(side)
    host_b = np.random.default_rng(1).random(side * side)
    matrix = sparse.CsrMatrix(host, device=bench.gpu)
    b = bench.gpu.asarray(host_b)

    def with_cupy(work: Any, cupy: Any) -> Callable[[], Any]:
        local = importlib.import_module("cupyx.scipy.sparse").csr_matrix(host)
        return partial(work, cupy, local, cupy.asarray(host_b))

    if size == "large":
        cupy = bench.beside("cupy", partial(with_cupy, lambda _, local, x: local @ x))
        yield bench.row("sparse/spmv", lambda: matrix @ b, cupy=cupy)
        check("a sparse product", matrix @ b, host @ host_b, 1e-12)
    solve = partial(sparse.cg, matrix, b, rtol=0, maxiter=CG_STEPS, preconditioner=1)
    cupy = bench.beside("cupy", partial(with_cupy, plain_cg))
    yield bench.row(f"sparse/cg-{size}", solve, CG_STEPS, cupy=cupy)
    x, report = solve()
    check("the steps' residual", np.linalg.norm(host_b - host @ x.numpy()), report.value)
    check("the number of steps", report.iterations, CG_STEPS, 0)


def search_rows(bench: Bench) -> Iterator[dict[str, Any]]:
    count = (4 << 20) // bench.shrink
    vectors = remgpu.random.Generator(1, device=bench.gpu).standard_normal(
        (count, WIDTH), "float16"
    )
    chosen = xp.arange(QUERIES, device=bench.gpu) * (count // QUERIES)
    queries = vectors[chosen]

    def with_torch(torch: Any) -> Callable[[], Any]:
        local = torch.randn(count, WIDTH, dtype=torch.float16, device="cuda")
        asked = local[:QUERIES].clone()
        return lambda: torch.topk(asked @ local.T, BEST)

    torch = bench.beside("torch", with_torch)
    yield bench.row("search/top-k", lambda: xp.top_k(queries @ vectors.T, BEST), torch=torch)
    scores = queries @ vectors.T
    values, indices = xp.top_k(scores, BEST)
    check("the nearest vector", indices[:, 0], chosen, 0)
    check("the best scores", values[0], np.sort(scores[0].numpy())[: -BEST - 1 : -1], 0)


def first_use_rows(bench: Bench) -> Iterator[dict[str, Any]]:
    """The longest small call of another context, while a library routine is first used."""
    host = np.random.default_rng(1).random((512, 512))
    a = bench.gpu.asarray(host @ host.T + np.eye(512))
    x = bench.neighbour.asarray(np.ones(1024, np.float32))
    routines: dict[str, Callable[[Any], object]] = {
        "alone": lambda a: time.sleep(0.2),
        "cholesky": xp.linalg.cholesky,
        "svd": xp.linalg.svdvals,
        "fft": lambda a: np.asarray(xp.fft.rfft(xp.reshape(a, (-1,)))[0]),
    }
    with ThreadPoolExecutor(1) as pool:
        for name, routine in routines.items():
            running = pool.submit(routine, a)
            longest = 0.0
            while not running.done():
                start = time.perf_counter()
                total = remgpu.blas.asum(x)
                longest = max(longest, time.perf_counter() - start)
                check("a neighbour's sum", total, 1024)
            running.result()
            row = {"name": f"array/first-use/{name}", "unit": "ms", "value": longest * 1e3}
            yield row | {"baselines": {}}


PARTS: dict[str, Callable[[Bench], Iterator[dict[str, Any]]]] = {
    "array": array_rows,
    "sparse-large": lambda bench: sparse_rows(bench, int(4096 / bench.shrink**0.5), "large"),
    "sparse-small": lambda bench: sparse_rows(bench, 256, "small"),
    "search": search_rows,
    "first-use": first_use_rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="(default: all)")
    parser.add_argument("--binary", default="remgpu", help="the program (default: from the PATH)")
    parser.add_argument("--server", help="its URL (default: start one)")
    parser.add_argument("--device", help="an index, cuda, opencl or cpu (default: the best)")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sizes (default: 1)")
    parser.add_argument("--warm-seconds", type=float, default=2, help="for each row (default: 2)")
    parser.add_argument(
        "--beside",
        nargs="*",
        choices=["cupy", "jax", "torch"],
        default=["cupy", "torch"],
        help="the libraries to compare with (default: cupy torch)",
    )
    arguments = parser.parse_args()
    if not 1 <= arguments.shrink <= 1024:
        parser.error("--shrink must be from 1 to 1024")
    server = nullcontext(arguments.server) if arguments.server else own_server(arguments.binary)
    try:
        libraries = {name: importlib.import_module(name) for name in arguments.beside}
        with server as url, remgpu.connect(url).context(arguments.device) as gpu:
            neighbour = remgpu.connect(url).context(arguments.device)
            bench = Bench(gpu, neighbour, arguments.shrink, arguments.warm_seconds, libraries)
            rows = [row for part in arguments.only for row in PARTS[part](bench)]
            neighbour.close()
            print(json.dumps({"device": gpu.device.name, "rows": rows}, indent=2))
    except (remgpu.Error, OSError, ImportError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
