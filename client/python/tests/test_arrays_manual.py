"""Runs the example of docs/arrays.md."""

import re
from pathlib import Path

import numpy as np

MANUAL = Path(__file__).parents[3] / "docs/arrays.md"


def test_the_manuals_k_means_finds_three_clusters(server, monkeypatch, tmp_path):
    centres = np.array([[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]])
    noise = np.random.default_rng(0).normal(size=(300, 2))
    np.save(tmp_path / "points.npy", np.tile(centres, (100, 1)) + noise)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REMGPU_SERVER", server.url)
    names = {}
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    exec(example, names)
    with names["gpu"]:
        np.testing.assert_allclose(names["centres"].numpy(), centres, atol=0.4)
