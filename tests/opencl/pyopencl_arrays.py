"""PyOpenCL's arrays, reductions and scans, beside NumPy. Prints the platform that it ran on."""

import numpy as np
import pyopencl as cl
import pyopencl.array as arrays
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import InclusiveScanKernel

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
numbers = np.random.default_rng(0).integers(-99, 99, 1_000_003, dtype=np.int32)
reals = numbers.astype(np.float32)
x = arrays.to_device(queue, reals)
n = arrays.to_device(queue, numbers)

assert np.array_equal((2 * x + x).get(), 3 * reals)
assert np.array_equal(x[5:9].get(), reals[5:9])
assert not arrays.zeros(queue, 1000, np.float32).get().any()
assert arrays.sum(n).get() == numbers.sum()
largest = ReductionKernel(context, np.int32, "0", "max(a, b)", "x[i] * x[i]", "int *x")
assert largest(n).get() == (numbers**2).max()
InclusiveScanKernel(context, np.int32, "a + b", neutral="0")(n)
assert np.array_equal(n.get(), numbers.cumsum())
print(context.devices[0].platform.name)
