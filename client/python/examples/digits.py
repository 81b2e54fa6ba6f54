"""Learns to read handwritten digits by kernel ridge regression on a GPU, and checks it with NumPy.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits", by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository, CC BY 4.0).
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import remgpu
from remgpu import blas

RIDGE = 1.0
TOLERANCE = 1e-10
AGREEMENT = 1e-6
MOST_ITERATIONS = 5000


def load(path: Path | None) -> tuple[NDArray[Any], NDArray[Any]]:
    if path is not None:
        with np.load(path) as saved:
            return saved["data"], saved["target"]
    from sklearn.datasets import load_digits

    digits = load_digits()
    return digits.data, digits.target


def similarity(a: remgpu.Array, b: remgpu.Array) -> remgpu.Array:
    """The quadratic kernel: the square of the dot product of each row of a with each of b."""
    products = a @ b.T
    return blas.multiply(products, products, out=products)


def solve(gpu: remgpu.Context, gram: remgpu.Array, b: remgpu.Array) -> remgpu.Array:
    """Solves (gram + RIDGE I) x = b by conjugate gradients, in a loop that the server runs."""
    x, residual, direction = gpu.zeros(b.shape), b.copy(), b.copy()
    error = blas.dot(residual, residual, out=gpu.zeros(()))
    with gpu.record(watch=error) as iteration:
        image = blas.gemm(1.0, gram, direction, RIDGE, direction.copy())
        step = blas.calculate("/", error, blas.dot(direction, image, out=gpu.zeros(())))
        blas.axpy(direction, x, a=step)
        blas.axpy(image, residual, a=blas.calculate("negate", step))
        last_error = error.copy()
        blas.dot(residual, residual, out=error)
        blas.scal(blas.calculate("/", error, last_error), direction)
        blas.axpy(residual, direction)
    run = iteration.run(MOST_ITERATIONS, at_most=float(error) * TOLERANCE**2)
    if run.stop_reason != "converged":
        raise SystemExit(f"the fit did not converge: {run}")
    print(f"converged on {gpu.device.name} in {run.iterations} iterations")
    return x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="an .npz file with data and target")
    parser.add_argument("--server", help="its URL (default: $REMGPU_SERVER)")
    parser.add_argument("--device", help="an index, cuda, opencl or cpu (default: the best)")
    arguments = parser.parse_args()

    try:
        pixels, digits = load(arguments.file)
    except (OSError, KeyError, ValueError, ImportError) as error:
        raise SystemExit(f"cannot load the digits: {error}") from None
    pixels = pixels / pixels.max() - 0.5
    train, test = slice(0, None, 2), slice(1, None, 2)
    targets = np.eye(digits.max() + 1)[digits[train]]

    with remgpu.connect(arguments.server).context(arguments.device) as gpu:
        images = gpu.asarray(pixels)
        weights = solve(gpu, similarity(images[train], images[train]), gpu.asarray(targets))
        scores = (similarity(images[test], images[train]) @ weights).numpy()

    gram = (pixels[train] @ pixels[train].T) ** 2
    expected_weights = np.linalg.solve(gram + RIDGE * np.eye(len(gram)), targets)
    difference = np.abs(scores - (pixels[test] @ pixels[train].T) ** 2 @ expected_weights).max()
    accuracy = np.mean(scores.argmax(axis=1) == digits[test])
    print(f"read {accuracy:.1%} of {len(scores)} unseen digits correctly")
    print(f"the scores differ from NumPy's by at most {difference:.1e}")
    if not difference <= AGREEMENT:
        raise SystemExit("that is too much")


if __name__ == "__main__":
    try:
        main()
    except remgpu.Error as error:
        raise SystemExit(str(error)) from None
