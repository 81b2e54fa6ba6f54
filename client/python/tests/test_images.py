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
