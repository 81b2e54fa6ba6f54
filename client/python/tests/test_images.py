import numpy as np
import pytest

import remgpu
from support import raises
from support.server import Server

FLIP = """
    kernel void flip(read_only image2d_t from, write_only image2d_t to) {
        int x = get_global_id(0), y = get_global_id(1);
        write_imagef(to, (int2)(x, get_image_height(to) - 1 - y), read_imagef(from, (int2)(x, y)));
    }
"""


@pytest.fixture(scope="module")
def gpu(tmp_path_factory):
    """Only OpenCL has images, whatever device the other tests use."""
    server = Server(tmp_path_factory.mktemp("server"), devices="opencl")
    with remgpu.connect(server.url).context(isolated=True) as context:
        yield context
    server.kill()


def test_a_kernel_reads_and_writes_images_of_several_messages(gpu):
    pixels = np.random.default_rng(0).random((300, 500, 4), "float32")
    source, target = gpu.image(500, 300, access="read_only"), gpu.image(500, 300)
    assert (source.shape, source.dtype) == (pixels.shape, pixels.dtype)
    source.write(pixels)
    gpu.kernel(FLIP, "flip")(source, target, global_size=(500, 300))
    assert np.array_equal(target.read(), pixels[::-1])


def test_regions_of_an_image_of_one_channel(gpu):
    assert ("r", "unsigned_int8") in gpu.image_formats()
    image = gpu.image(4, 3, order="r", channel="unsigned_int8")
    image.write([[1, 2], [3, 4]], x=2, y=1)
    assert image.read()[..., 0].tolist() == [[0, 0, 0, 0], [0, 0, 1, 2], [0, 0, 3, 4]]
    assert image.read(x=1, y=2, width=2).tolist() == [[[0], [3]]]


def test_mistakes_say_why_and_write_nothing(gpu):
    image = gpu.image(4, 3)
    with raises(ValueError, "OUT_OF_BOUNDS", r"4 by 3 pixels from \(0, 1\)"):
        image.write(np.ones(image.shape), y=1)
    with raises(ValueError, "OUT_OF_BOUNDS"):
        image.read(x=-1)
    with raises(ValueError, "LENGTH_MISMATCH", r"\(height, width, 4\), not \(3, 4\)"):
        image.write(np.ones((3, 4)))
    with raises(ValueError, "INVALID_VALUE", "order must be one of"):
        gpu.image(4, 3, order="rgb")
    assert not image.read().any()


def test_volumes_are_filled_copied_and_sampled(gpu):
    assert ("rgba", "float") in gpu.image_formats("3d")
    pixels = np.arange(96, dtype="float32").reshape(2, 3, 4, 4)
    volume, plane = gpu.image(4, 3, depth=2, kind="3d"), gpu.image(4, 3)
    volume.write(pixels)
    volume.fill([1, 2, 3, 4], x=3, z=1)
    pixels[1, :, 3] = [1, 2, 3, 4]
    assert np.array_equal(volume.read(), pixels)

    array = gpu.zeros(pixels.shape, "float32")
    volume.copy_to(array)
    volume.copy_to(plane, z=1)
    assert np.array_equal(array.numpy(), pixels)
    assert np.array_equal(plane.read(), pixels[1])
    plane.copy_from(array[0] + 1)
    source = """kernel void k(read_only image2d_t plane, sampler_t how, global float* found) {
        *found = read_imagef(plane, how, (float2)(1.0f, 0.5f)).x;
    }"""
    gpu.kernel(source, "k")(plane, remgpu.Sampler(linear_filter=True), array, global_size=1)
    assert array.numpy()[0, 0, 0, 0] == 3
    with raises(ValueError, "LENGTH_MISMATCH", "384 bytes, but the array has 192"):
        volume.copy_to(array[0])


def test_an_image_in_an_array_changes_it(gpu):
    array = gpu.zeros(8, "uint8")
    line = gpu.image(2, 1, channel="unorm_int8", kind="1d_buffer", buffer=array)
    doubled = array * 2
    line.fill([1, 0, 0, 1], x=1)
    assert array.numpy().tolist() == [0, 0, 0, 0, 255, 0, 0, 255]
    assert not doubled.numpy().any()


def test_programs_take_headers_and_are_linked_and_kept(gpu, tmp_path):
    (tmp_path / "twice.h").write_text("int twice(int);")
    caller = gpu.build(
        '#include <twice.h>\n#include "n.h"\nkernel void k(global int* x) { *x = twice(N); }',
        options=[f"-I{tmp_path}"],
        headers={"n.h": "#define N 21"},
        local_headers=True,
        to_link=True,
    )
    callee = gpu.build("int twice(int n) { return 2 * n; }", to_link=True)
    binary = gpu.link(caller, gpu.link(callee, library=True)).binary()
    found = gpu.zeros(1, "int32")
    gpu.load(binary).kernel("k")(found, global_size=1)
    assert found.numpy().tolist() == [42]
    with raises(ValueError, "INVALID_VALUE", "damaged"):
        gpu.load(binary[:-1])
