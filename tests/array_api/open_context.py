"""A pytest plugin that opens the default device, which the Array API suite takes for granted."""

import os

import remgpu

CONTEXT = remgpu.connect().context(os.environ.get("REMGPU_TEST_DEVICE", "cpu"))
