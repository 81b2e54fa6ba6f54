"""PyTorch's own operator database, directly and through a server. It needs expecttest."""

import sys

import torch
from torch.testing._comparison import default_tolerances

from support import HERE, finish, start

PARTS = 7
# What these return is whatever the memory held.
UNINITIALISED = ("empty", "new_empty", "resize_")


def pairs(direct, remote):
    for expected, found in zip(direct, remote, strict=True):
        yield from zip(expected, found, strict=True)


def is_float(value):
    return torch.is_tensor(value) and (value.is_floating_point() or value.is_complex())


def difference(a, b, tolerance):
    """Why two results disagree, if they do."""
    limits = {}
    if is_float(a):
        rtol, atol = map(max, default_tolerances(a), tolerance)
        limits = {"rtol": rtol, "atol": atol}
    try:
        if a is not None or b is not None:
            torch.testing.assert_close(b, a, equal_nan=True, **limits)
    except AssertionError as error:
        return " ".join(str(error).split())[:200]
    return None


def is_rounding(a, b):
    """Sums by atomic operations differ this much between any two runs, also direct ones."""
    if not is_float(a) or a.shape != b.shape:
        return False
    return (a.double() - b.double()).norm() <= torch.finfo(a.dtype).eps * a.double().norm()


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
    refused, rounded, wrong = {}, {}, {}
    for key, (direct, tolerance) in working.items():
        remote = results["team"][key][0]
        if isinstance(remote, str):
            refused[key] = remote
        elif not key[0].startswith(UNINITIALISED):
            for a, b in pairs(direct, remote):
                if why := difference(a, b, tolerance):
                    (rounded if is_rounding(a, b) else wrong)[key] = why
    operators = {name for name, _ in working}
    failing = {name for name, _ in refused | rounded | wrong}
    print(f"{len(working)} of {len(results[None])} pairs of an operator and a type work directly")
    print(f"{len(operators - failing)} of {len(operators)} operators agree")
    for kind, found in (("refused", refused), ("rounded", rounded), ("wrong", wrong)):
        for key, why in found.items():
            print(kind, *key, why)
    assert len(operators) > 600
    assert not wrong
    assert len(failing) <= 0.02 * len(operators)
