"""Checks that the installed package has every public name and signature of a release.

Usage: python_api.py RELEASED_SOURCES [EXCEPTION...]

An exception is a member that may change, such as `Array.__init__`, or a parameter whose default
may, such as `Client.context:lease`.
"""

import importlib
import sys
from contextlib import suppress
from pathlib import Path

import griffe


def signature_changes(sources: Path, exceptions: list[str]) -> list[str]:
    released = griffe.load("remgpu", search_paths=[sources], resolve_aliases=True)
    today = griffe.load("remgpu", resolve_aliases=True)
    assert released.filepath != today.filepath, "the release would be compared with itself"
    may_change = set()
    for exception in exceptions:
        member, _, parameter = exception.partition(":")
        if parameter:
            default = today[member].parameters[parameter].default
            released[member].parameters[parameter].default = default
            continue
        # A change is reported where the member is defined, which may be a base class.
        for package in (released, today):
            with suppress(KeyError):
                may_change.add(package[member].canonical_path)
    return [
        f"{change.obj.path}: {change.explain()}"
        for change in griffe.find_breaking_changes(released, today)
        # What this compares is the expression that gives an attribute its first value.
        if change.kind != griffe.BreakageKind.ATTRIBUTE_CHANGED_VALUE
        # buf checks the generated messages, whose constructors take only keywords.
        and not change.obj.path.startswith("remgpu.v1.")
        and change.obj.canonical_path not in may_change
    ]


def missing_names(sources: Path) -> list[str]:
    """griffe only reads sources and stubs, so this imports each public module and looks."""
    missing = []
    modules = [griffe.load("remgpu", search_paths=[sources], resolve_aliases=True)]
    while modules:
        module = modules.pop()
        imported = importlib.import_module(module.path)
        for name, member in module.members.items():
            if not member.is_alias and member.is_module and not name.startswith("_"):
                modules.append(member)
            elif member.is_public and not hasattr(imported, name):
                missing.append(f"{module.path}.{name} is gone")
    return missing


if __name__ == "__main__":
    released_sources = Path(sys.argv[1])
    problems = signature_changes(released_sources, sys.argv[2:]) + missing_names(released_sources)
    sys.exit("\n".join(problems) or 0)
