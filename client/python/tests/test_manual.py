import re
from pathlib import Path

import numpy as np
import pytest

MANUAL = Path(__file__).parents[3] / "docs/python.md"


def test_the_manuals_examples_run(server, monkeypatch, capsys):
    monkeypatch.setenv("REMGPU_SERVER", server.url)
    names = {}
    # The one that needs CUDA is marked `py`.
    for example in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        exec(example, names)
    with names["gpu"]:
        assert names["a"].numpy().tolist() == [[0, 2, 4], [3, 4, 5]]
        assert names["run"].stop_reason == "converged"
        assert float(names["norm"]) == pytest.approx(np.linalg.eigvalsh(names["matrix"])[-1])
    assert capsys.readouterr().out.endswith("[1. 4. 9.]\n[2. 4.] (3, 2)\n")
