"""A pytest plugin that lets a release's tests be loaded beside a package with other internals.

The released conftest.py imports these private names, to run some tests on each of two streams.
"""

import sys
from types import SimpleNamespace

sys.modules["remgpu._net"] = SimpleNamespace(
    driver=SimpleNamespace(open_stream=None),
    stream=SimpleNamespace(open_stream=None, ThreadedStream=None),
)
