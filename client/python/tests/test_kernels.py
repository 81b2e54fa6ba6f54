import numpy as np
import pytest

import remgpu
from remgpu import LocalMemory, errors
from support import KERNEL_DEVICE, raises

SOURCE = {
    "opencl": """
        typedef struct { int count; float step; } Stairs;
        kernel void add(global float* x, float a, int b) { x[get_global_id(0)] += a * b + BIAS; }
        kernel void climb(global float* x, Stairs s, float2 v) { *x = s.count * s.step + v.y; }
        kernel void reverse(global float* x, local float* room) {
            room[get_local_id(0)] = x[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            x[get_global_id(0)] = room[get_local_size(0) - 1 - get_local_id(0)];
        }
        kernel void spin(volatile global float* x) { while (*x == 0) {} }
    """,
    "cuda": """
        #define ID (blockIdx.x * blockDim.x + threadIdx.x)
        struct Stairs { int count; float step; };
        __global__ void add(float* x, float a, int b) { x[ID] += a * b + BIAS; }
        __global__ void climb(float* x, Stairs s, float2 v) { *x = s.count * s.step + v.y; }
        __global__ void reverse(float* x) {
            extern __shared__ float room[];
            room[threadIdx.x] = x[ID];
            __syncthreads();
            x[ID] = room[blockDim.x - 1 - threadIdx.x];
        }
        __global__ void spin(volatile float* x) { while (*x == 0) {} }
    """,
}[KERNEL_DEVICE]
MORE_SOURCE = {
    "opencl": """
        typedef float real;
        kernel void pick(global real* x, global real* bias, real a, float3 v, int is_on) {
            *x = (bias ? *bias : a) + (is_on ? v.z : v.x);
        }
        kernel void second(global float* x) { x[0] = x[1]; }
        kernel void greet(int number) { printf("hello %d\\n", number); }
    """,
    "cuda": """
        #include <stdio.h>
        typedef float real;
        __global__ void pick(real* x, real* bias, real a, float3 v, bool is_on) {
            *x = (bias ? *bias : a) + (is_on ? v.z : v.x);
        }
        __global__ void second(float* x) { x[0] = x[1]; }
        __global__ void greet(int number) { printf("hello %d\\n", number); }
    """,
}[KERNEL_DEVICE]


def build(place, name, **options):
    return place.kernel(SOURCE, name, options=["-DBIAS=100"], **options)


@pytest.fixture(scope="module")
def gpu(client):
    with client.context(KERNEL_DEVICE, isolated=True) as context:
        yield context


def test_arrays_views_and_numbers_as_arguments(gpu):
    add, x = build(gpu, "add"), gpu.zeros(2048, "float32")
    add(x, 0.5, 4, global_size=x.size)
    add(x[1024:], np.float32(1), np.int32(3), global_size=(1024,), local_size=(64,))
    assert x.numpy().tolist() == [102] * 1024 + [205] * 1024
    assert "add(float*" in repr(add)


def test_structures_vectors_and_local_memory(gpu):
    x = gpu.asarray(np.arange(8), "float32")
    build(gpu, "reverse")(x, LocalMemory(16), global_size=8, local_size=4)
    stairs = np.array((6, 0.5), [("count", "i4"), ("step", "f4")])
    build(gpu, "climb")(x, stairs, np.array([10, 20], "float32"), global_size=1)
    assert x.numpy().tolist() == [23, 2, 1, 0, 7, 6, 5, 4]


def test_in_a_graph(gpu):
    x = gpu.zeros(2, "float32")
    with gpu.record() as graph:
        build(gpu, "add")(x, 1, 1, global_size=2)
    graph.run(3)
    assert x.numpy().tolist() == [303, 303]


def test_in_a_job(client):
    job = client.new_job(KERNEL_DEVICE)
    x = job.asarray([1, 2], "float32")
    build(job, "add", language=KERNEL_DEVICE)(x, np.float32(2), np.int32(3), global_size=2)
    job.output("x", x)
    assert job.submit().output("x").tolist() == [107, 108]


def pick_twice(place):
    pick = place.kernel(MORE_SOURCE, "pick")
    first, second = place.zeros(1, "float32"), place.zeros(1, "float32")
    pick(first, None, 0.5, (10, 20, 30.0), True, global_size=1)
    pick(second, first, 0, np.array([10, 20, 30], "float32"), False, global_size=1)
    return second


def test_none_bools_and_three_floats_as_arguments(gpu):
    assert pick_twice(gpu).item() == 40.5


@pytest.mark.parametrize("device", [KERNEL_DEVICE, None])
def test_a_job_infers_the_language_and_takes_the_same_arguments(client, device):
    job = client.new_job(device)
    job.output("picked", pick_twice(job))
    assert job.submit().output("picked").item() == 40.5
    with raises(errors.InvalidArgumentError, "ARGUMENT_MISMATCH", "as a NumPy scalar"):
        job.kernel(MORE_SOURCE, "greet")(2**53 + 1, global_size=1)


def test_a_transposed_view_warns_and_the_kernel_sees_its_memory(gpu):
    second, x = gpu.kernel(MORE_SOURCE, "second"), gpu.asarray([[0, 1], [2, 3]], "float32")
    with pytest.warns(UserWarning, match="argument 0 is a transposed view") as caught:
        second(x.T, global_size=1)
    assert [warning.filename for warning in caught] == [__file__]
    assert x[0, 0].item() == 1


def test_what_a_kernel_prints_reaches_pythons_stdout(gpu, capsys):
    gpu.kernel(MORE_SOURCE, "greet")(42, global_size=1)
    gpu.synchronize()
    assert capsys.readouterr().out == "hello 42\n"


def test_the_compilers_messages_name_the_users_file(gpu):
    assert "careful" in gpu.kernel(f"#warning careful\n{MORE_SOURCE}", "second").log
    with raises(errors.BuildError, "BUILD_FAILED", r"mine\.c\W2\b"):
        gpu.kernel(f"\n#error no\n{MORE_SOURCE}", "second", file_name="mine.c")


def test_options_may_hold_spaces_in_a_list_or_a_string(gpu):
    for options in [["-DBIAS=(int) 100.5"], "-DBIAS=SOME -DSOME=100"]:
        x = gpu.zeros(1, "float32")
        gpu.kernel(SOURCE, "add", options=options)(x, 0, 0, global_size=1)
        assert x.item() == 100


def test_the_limits_of_a_build_and_of_its_launches_are_separate(client):
    # No cache has these sources, and no compiler is this quick.
    with client.context(KERNEL_DEVICE, isolated=True) as doomed:
        spin = doomed.kernel(f"{SOURCE} // 1", "spin", options=["-DBIAS=1"], launch_timeout=0.001)
        spin(doomed.asarray([1], "float32"), global_size=1, timeout=60)
        doomed.synchronize()
        spin(doomed.zeros(1, "float32"), global_size=1)
        with raises(errors.KernelError, "KERNEL_TIMEOUT", "0.001|1 ?ms"):
            doomed.synchronize()
    doomed = client.context(KERNEL_DEVICE, isolated=True)
    with doomed, raises(errors.KernelError, "BUILD_TIMEOUT"):
        doomed.kernel(f"{SOURCE} // 2", "spin", options=["-DBIAS=1"], build_timeout=0.001)


def test_a_timeout_that_could_mean_either_warns_and_ends_nothing(client):
    with client.context(KERNEL_DEVICE, isolated=True) as gpu:
        with pytest.warns(UserWarning, match="build_timeout.*launch_timeout"):
            add = gpu.kernel(f"{SOURCE} // 3", "add", options=["-DBIAS=1"], timeout=1e-6)
        x = gpu.zeros(1 << 20, "float32")
        add(x, 1, 1, global_size=x.size)
        assert (x.numpy() == 2).all()


@pytest.mark.filterwarnings("error")
def test_a_kernel_sees_a_reshaped_view_in_its_own_order(client):
    host = np.arange(12, dtype="float32").reshape(4, 3)
    with client.context(KERNEL_DEVICE, isolated=True) as gpu:
        reverse = gpu.kernel(SOURCE, "reverse", options=["-DBIAS=1"])
        for view_of in (lambda a: a[:, 1].reshape(2, 2)[1:], lambda a: a.T.reshape(1, 3, 4)):
            device = gpu.asarray(host)
            size = view_of(device).size
            reverse(view_of(device), LocalMemory(4 * size), global_size=size, local_size=size)
            expected = host.copy()
            view_of(expected)[...] = np.flip(view_of(host))
            assert np.array_equal(device.numpy(), expected)


def test_a_device_without_kernels_names_one_that_has_them(start_server):
    client = remgpu.connect(start_server(devices=f"cpu,{KERNEL_DEVICE}").url)
    (able,) = (device for device in client.devices() if device.backend == KERNEL_DEVICE)
    with client.context("cpu", isolated=True) as cpu:  # noqa: SIM117
        with raises(errors.UnsupportedError, "UNSUPPORTED", f"device {able.index}"):
            build(cpu, "add")


def test_mistakes_say_why_and_leave_the_context_usable(gpu):
    with raises(errors.BuildError, "BUILD_FAILED", "BIAS") as caught:
        gpu.kernel(SOURCE, "add")
    assert "BIAS" in caught.value.details["log"]
    with raises(errors.NotFoundError, "UNKNOWN_NAME", "subtract"):
        build(gpu, "subtract")
    with raises(errors.LimitError, "LIMIT_EXCEEDED", "at most"):
        gpu.kernel(" " * (5 << 20), "add")
    add, x = build(gpu, "add"), gpu.zeros(4, "float32")
    for unfit in [1.5, 2**31]:
        with raises(errors.InvalidArgumentError, "ARGUMENT_MISMATCH", "argument 2.*int32"):
            add(x, 1, unfit, global_size=4)
    with raises(errors.InvalidArgumentError, "INVALID_VALUE", "argument 0 has gaps"):
        add(x[::2], 1, 1, global_size=2)
    add(x, global_size=4)
    with raises(errors.InvalidArgumentError, "ARGUMENT_MISMATCH"):
        gpu.synchronize()
    assert not x.numpy().any()


def test_a_shared_context_refuses_kernels(client):
    with client.context(KERNEL_DEVICE) as shared, raises(errors.UnsupportedError, "NOT_ISOLATED"):
        build(shared, "add")


def test_an_endless_kernel_ends_only_its_own_context(client, gpu):
    with client.context(KERNEL_DEVICE, isolated=True) as doomed:
        build(doomed, "spin")(doomed.zeros(1, "float32"), global_size=1, timeout=0.2)
        with raises(errors.KernelError, "KERNEL_TIMEOUT"):
            doomed.synchronize()
    assert gpu.asarray([2.0]).item() == 2
