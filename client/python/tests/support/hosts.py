"""Stands in for DNS. The native module asks the C library, so a patch in Python would not do."""

import ctypes
import importlib.util
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path


class Resolver:
    def __init__(self):
        """Loads the native module as a dependency of hosts.c, whose function it finds first."""
        assert "remgpu" not in sys.modules, "the native module has been loaded already"
        package = Path(importlib.util.find_spec("remgpu").origin).parent
        (native,) = package.glob("_core*.so")
        source = Path(__file__).with_suffix(".c")
        with tempfile.TemporaryDirectory() as folder:
            library = f"{folder}/hosts.so"
            command = ["cc", "-shared", "-fPIC", "-o", library, source]
            subprocess.run([*command, "-Wl,--no-as-needed", native, "-ldl"], check=True)
            loaded = ctypes.CDLL(library, os.RTLD_NOW | os.RTLD_DEEPBIND)
        self._hook = ctypes.c_void_p.in_dll(loaded, "address_of")
        signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_int, ctypes.c_void_p)
        self._callback = signature(self._address_of)
        self._known = {}

    @contextmanager
    def answering(self):
        """Within it, only the names in the dictionary resolve, each to its list of addresses."""
        self._known = {}
        self._hook.value = ctypes.cast(self._callback, ctypes.c_void_p).value
        try:
            yield self._known
        finally:
            self._hook.value = None

    def _address_of(self, name, index, text):
        addresses = self._known.get(name.decode(), [])
        if index >= len(addresses):
            return 0
        address = addresses[index].encode() + b"\0"
        ctypes.memmove(text, address, len(address))
        return 1
