import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import remgpu

PACKAGE = Path(remgpu.__file__).parent


def module_name(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def imports():
    """By module, those of the package that it imports anywhere, within functions too."""
    files = {module_name(path): path for path in [*PACKAGE.rglob("*.py"), PACKAGE / "_core.pyi"]}
    found = {name: set() for name in files}
    for name, path in files.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{name} has a relative import"
                members = {f"{node.module}.{alias.name}" for alias in node.names}
                found[name] |= {member if member in files else node.module for member in members}
    return {name: used & files.keys() for name, used in found.items()}


def test_imports_run_one_way_and_array_stands_above_the_routines():
    graph = imports()
    assert "remgpu.blas._matmul" in graph["remgpu._array"]
    # Importing a routine's module first runs its package, which imports them all.
    graph["remgpu._array"].add("remgpu.blas")
    graphlib.TopologicalSorter(graph).prepare()


def test_the_package_and_its_stubs_need_no_grpcio():
    stubs = [name for name in imports() if name.startswith("remgpu.v1.")]
    assert "remgpu.v1.command_pb2" in stubs
    program = f"import sys; sys.modules['grpc'] = None; import {', '.join(stubs)}"
    subprocess.run([sys.executable, "-c", program], check=True)
