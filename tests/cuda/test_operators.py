"""PyTorch's own operator database, directly and through a server. It needs expecttest."""

import sys

import torch
from torch.testing._comparison import default_tolerances

from support import HERE, finish, start

PARTS = 7


def difference(direct, remote, tolerance):
    """Why two lists of samples' results disagree, if they do."""
    for expected, found in zip(direct, remote, strict=True):
        for a, b in zip(expected, found, strict=True):
            limits = {}
            if torch.is_tensor(a) and (a.is_floating_point() or a.is_complex()):
                rtol, atol = map(max, default_tolerances(a), tolerance)
                limits = {"rtol": rtol, "atol": atol}
            try:
                if a is not None or b is not None:
                    torch.testing.assert_close(b, a, equal_nan=True, **limits)
            except AssertionError as error:
                return " ".join(str(error).split())[:200]
    return None


def test_nearly_all_operators_agree_and_none_is_silently_wrong(tmp_path, monkeypatch):
    # Some samples come in the order of a set.
    monkeypatch.setenv("PYTHONHASHSEED", "0")
    runs = {}
    for tenant in (None, "team"):
        for part in range(PARTS):
            file = tmp_path / f"{tenant}-{part}"
            command = [sys.executable, HERE / "operators.py", str(part), str(PARTS), file]
            runs[file] = (tenant, start(command, tenant))
    results = {None: {}, "team": {}}
    for file, (tenant, process) in runs.items():
        finish(process, 580)
        results[tenant] |= torch.load(file, weights_only=False)

    working = {key: found for key, found in results[None].items() if not isinstance(found[0], str)}
    refused, wrong = {}, {}
    for key, (direct, tolerance) in working.items():
        remote = results["team"][key][0]
        if isinstance(remote, str):
            refused[key] = remote
        elif why := difference(direct, remote, tolerance):
            wrong[key] = why
    operators = {name for name, _ in working}
    failing = {name for name, _ in refused | wrong}
    print(f"{len(working)} of {len(results[None])} pairs of an operator and a type work directly")
    print(f"{len(operators - failing)} of {len(operators)} operators agree")
    for kind, found in (("refused", refused), ("wrong", wrong)):
        for key, why in found.items():
            print(kind, *key, why)
    assert len(operators) > 600
    assert not wrong
    assert len(failing) <= 0.02 * len(operators)
