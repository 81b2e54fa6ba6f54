"""Solves Poisson's equation on the unit square with a sparse matrix and conjugate gradients.

The source is that of a known solution, so the error should be the grid's: about 1 / side^2.
"""

import argparse

import scipy.sparse

import remgpu
from remgpu import sparse, xp


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=200, help="points along each side (200)")
    side = parser.parse_args().side
    if side < 1:
        parser.error("--side must be at least 1")
    spacing = 1 / (side + 1)
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side)) / spacing**2

    with remgpu.connect().context() as gpu:
        laplacian = sparse.CsrMatrix(scipy.sparse.kronsum(line, line), device=gpu)
        x = xp.arange(1, side + 1, device=gpu) * spacing
        y = x[:, None]
        exact = x * (1 - x) * xp.sin(xp.pi * y)
        source = (2 + xp.pi**2 * x * (1 - x)) * xp.sin(xp.pi * y)

        solution, report = sparse.cg(laplacian, source.reshape(-1), rtol=1e-10)
        error = float(xp.max(abs(solution.reshape(side, side) - exact)))
        print(f"{side**2} unknowns on {gpu.device.name}")
        print(f"{report.stop_reason} after {report.iterations} steps; largest error {error:.1e}")
        if report.stop_reason != "converged" or error > spacing**2:
            raise SystemExit("that is not the solution")


if __name__ == "__main__":
    main()
