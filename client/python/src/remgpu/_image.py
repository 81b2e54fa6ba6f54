"""Two-dimensional images, for OpenCL kernels."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from remgpu._choices import choose
from remgpu._core import Resource, Session
from remgpu._dtypes import MAX_INLINE_BYTES, packed
from remgpu._failures import invalid, mismatched
from remgpu.errors import InvalidArgumentError
from remgpu.v1 import buffer_pb2
from remgpu.v1 import image_pb2 as pb
from remgpu.v1.command_pb2 import Command

Access = Literal["read_write", "read_only", "write_only"]

_ACCESSES: dict[Access, buffer_pb2.KernelAccess] = {
    "read_write": buffer_pb2.KERNEL_ACCESS_READ_WRITE,
    "read_only": buffer_pb2.KERNEL_ACCESS_READ_ONLY,
    "write_only": buffer_pb2.KERNEL_ACCESS_WRITE_ONLY,
}
_ORDERS = {
    "r": pb.CHANNEL_ORDER_R,
    "a": pb.CHANNEL_ORDER_A,
    "rg": pb.CHANNEL_ORDER_RG,
    "ra": pb.CHANNEL_ORDER_RA,
    "rgba": pb.CHANNEL_ORDER_RGBA,
    "bgra": pb.CHANNEL_ORDER_BGRA,
    "argb": pb.CHANNEL_ORDER_ARGB,
    "intensity": pb.CHANNEL_ORDER_INTENSITY,
    "luminance": pb.CHANNEL_ORDER_LUMINANCE,
}
# Each with the dtype that stores it.
_CHANNELS = {
    "snorm_int8": (pb.CHANNEL_TYPE_SNORM_INT8, "<i1"),
    "snorm_int16": (pb.CHANNEL_TYPE_SNORM_INT16, "<i2"),
    "unorm_int8": (pb.CHANNEL_TYPE_UNORM_INT8, "<u1"),
    "unorm_int16": (pb.CHANNEL_TYPE_UNORM_INT16, "<u2"),
    "signed_int8": (pb.CHANNEL_TYPE_SIGNED_INT8, "<i1"),
    "signed_int16": (pb.CHANNEL_TYPE_SIGNED_INT16, "<i2"),
    "signed_int32": (pb.CHANNEL_TYPE_SIGNED_INT32, "<i4"),
    "unsigned_int8": (pb.CHANNEL_TYPE_UNSIGNED_INT8, "<u1"),
    "unsigned_int16": (pb.CHANNEL_TYPE_UNSIGNED_INT16, "<u2"),
    "unsigned_int32": (pb.CHANNEL_TYPE_UNSIGNED_INT32, "<u4"),
    "half_float": (pb.CHANNEL_TYPE_HALF_FLOAT, "<f2"),
    "float": (pb.CHANNEL_TYPE_FLOAT, "<f4"),
}


def formats(session: Session) -> list[tuple[str, str]]:
    reply = session.call(Command(list_image_formats=pb.ListImageFormatsRequest()))
    offered = {(each.order, each.type) for each in reply.list_image_formats.formats}
    return [
        (order, channel)
        for order, wire_order in _ORDERS.items()
        for channel, (wire_channel, _) in _CHANNELS.items()
        if (wire_order, wire_channel) in offered
    ]


class Image:
    """An image on a device, from `Context.image`. It is freed when it is collected."""

    def __init__(
        self, session: Session, width: int, height: int, order: str, channel: str, access: Access
    ) -> None:
        if width < 0 or height < 0:
            raise invalid(f"an image cannot have {width} by {height} pixels")
        wire_channel, dtype = choose("channel", channel, _CHANNELS)
        self._resource = Resource(session, "image")
        request = pb.CreateImageRequest(
            handle=self._resource.handle,
            format=pb.ImageFormat(order=choose("order", order, _ORDERS), type=wire_channel),
            width=width,
            height=height,
            access=choose("access", access, _ACCESSES),
        )
        self._image = session.call(Command(create_image=request)).create_image.image
        self._dtype = np.dtype(dtype)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Its height, width and channels."""
        image = self._image
        return image.height, image.width, image.pixel_bytes // self._dtype.itemsize

    @property
    def dtype(self) -> np.dtype[Any]:
        """What stores a channel."""
        return self._dtype

    def write(self, pixels: ArrayLike, *, x: int = 0, y: int = 0) -> None:
        """Queues a store of pixels from (x, y) on. An only channel needs no axis."""
        content = packed(pixels, self._dtype)
        channels = self.shape[2]
        if content.shape[2:] != (channels,) and not (content.ndim == 2 and channels == 1):
            raise mismatched(f"pixels have shape (height, width, {channels}), not {content.shape}")
        for rows, region in self._bands(x, y, content.shape[1], content.shape[0]):
            request = pb.WriteImageRequest(
                image=self._resource.handle, region=region, data=content[rows].tobytes()
            )
            self._resource.session.send(Command(write_image=request))

    def read(
        self, *, x: int = 0, y: int = 0, width: int | None = None, height: int | None = None
    ) -> NDArray[Any]:
        """Waits for earlier work, and downloads pixels from (x, y) on: by default, to the edges."""
        width = self._image.width - x if width is None else width
        height = self._image.height - y if height is None else height
        bands = list(self._bands(x, y, width, height))
        pixels = np.empty((height, width, self.shape[2]), self._dtype)
        for rows, region in bands:
            request = pb.ReadImageRequest(image=self._resource.handle, region=region)
            data = self._resource.session.call(Command(read_image=request)).read_image.data
            pixels[rows] = np.frombuffer(data, self._dtype).reshape(pixels[rows].shape)
        return pixels

    def _bands(
        self, x: int, y: int, width: int, height: int
    ) -> Iterator[tuple[slice, pb.Rectangle]]:
        """As many rows at a time as one command takes. A bad region is refused before the first."""
        image = self._image
        if not (0 <= x <= x + width <= image.width and 0 <= y <= y + height <= image.height):
            region = f"{width} by {height} pixels from ({x}, {y})"
            message = f"{region} pass the edge of a {image.width} by {image.height} image"
            raise InvalidArgumentError(message, "OUT_OF_BOUNDS")
        if width == 0:
            return
        step = max(MAX_INLINE_BYTES // (width * image.pixel_bytes), 1)
        for top in range(0, height, step):
            count = min(step, height - top)
            yield slice(top, top + count), pb.Rectangle(x=x, y=y + top, width=width, height=count)

    def __repr__(self) -> str:
        return f"<remgpu.Image {self.dtype} {self.shape} on {self._resource.session.device.name}>"
