"""Publishes embeddings once, and searches them from other processes without uploading them again.

    python search.py publish
    python search.py query 3 14 15

The embeddings are the principal components of scikit-learn's copy of "Optical Recognition of
Handwritten Digits", by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, CC BY 4.0).
"""

import argparse

import remgpu
from remgpu import xp

COMPONENTS = 32
NEIGHBOURS = 5


def publish(gpu: remgpu.Context) -> None:
    from sklearn.datasets import load_digits

    digits = load_digits()
    pixels = gpu.asarray(digits.data, "float32")
    centred = pixels - xp.mean(pixels, axis=0)
    directions = xp.linalg.eigh(centred.T @ centred).eigenvectors[:, -COMPONENTS:]
    embeddings = centred @ directions
    embeddings /= xp.linalg.vector_norm(embeddings, axis=1, keepdims=True)
    gpu.publish(embeddings.astype("float16"), "digits/embeddings")
    gpu.publish(gpu.asarray(digits.target), "digits/labels")
    print(f"published {len(embeddings)} embeddings for an hour")


def query(gpu: remgpu.Context, numbers: list[int]) -> None:
    embeddings = gpu.attach("digits/embeddings")
    labels = gpu.attach("digits/labels")
    # The best match of each is itself.
    nearest = xp.top_k(embeddings[numbers] @ embeddings.T, NEIGHBOURS + 1).indices[:, 1:]
    for number, found in zip(numbers, nearest, strict=True):
        print(f"image {number} shows {labels[number]}; its neighbours {found} show {labels[found]}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("publish")
    commands.add_parser("query").add_argument("numbers", type=int, nargs="+", help="of images")
    arguments = parser.parse_args()
    try:
        with remgpu.connect().context() as gpu:
            if arguments.command == "publish":
                publish(gpu)
            else:
                query(gpu, arguments.numbers)
    except remgpu.Error as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
