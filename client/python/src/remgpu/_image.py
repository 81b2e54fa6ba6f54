"""Images, for OpenCL kernels."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from remgpu._array import Array
from remgpu._choices import choose
from remgpu._core import Resource, Session, view_of
from remgpu._dtypes import MAX_INLINE_BYTES, packed
from remgpu._failures import invalid, mismatched
from remgpu.errors import InvalidArgumentError
from remgpu.v1 import buffer_pb2
from remgpu.v1 import image_pb2 as pb
from remgpu.v1.command_pb2 import Command
from remgpu.v1.types_pb2 import Element

Access = Literal["read_write", "read_only", "write_only"]
Kind = Literal["1d", "1d_array", "1d_buffer", "2d", "2d_array", "3d"]

_KINDS: dict[Kind, pb.ImageKind] = {
    "1d": pb.IMAGE_KIND_IMAGE1D,
    "1d_array": pb.IMAGE_KIND_IMAGE1D_ARRAY,
    "1d_buffer": pb.IMAGE_KIND_IMAGE1D_BUFFER,
    "2d": pb.IMAGE_KIND_IMAGE2D,
    "2d_array": pb.IMAGE_KIND_IMAGE2D_ARRAY,
    "3d": pb.IMAGE_KIND_IMAGE3D,
}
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


def formats(session: Session, kind: Kind) -> list[tuple[str, str]]:
    request = pb.ListImageFormatsRequest(kind=choose("kind", kind, _KINDS))
    reply = session.call(Command(list_image_formats=request))
    offered = {(each.order, each.type) for each in reply.list_image_formats.formats}
    return [
        (order, channel)
        for order, wire_order in _ORDERS.items()
        for channel, (wire_channel, _) in _CHANNELS.items()
        if (wire_order, wire_channel) in offered
    ]


def _start_of(array: Array, session: Session, least_bytes: int) -> Element:
    """The first element of an array whose bytes are to be pixels."""
    view = view_of("array", array, session)
    if not view.is_row_major():
        raise invalid("the array has gaps or is not in C's order; use a copy() of it")
    found = view.size * view.dtype.itemsize
    if found < least_bytes:
        raise mismatched(f"those pixels take {least_bytes} bytes, but the array has {found}")
    return Element(buffer=view.buffer.handle, offset=view.span().offset)


class Image:
    """An image on a device, from `Context.image`. It is freed when it is collected.

    Its methods take the pixels from (x, y, z) on, which by default reach to the edges.
    """

    def __init__(
        self,
        session: Session,
        kind: Kind,
        size: tuple[int, int, int],
        order: str,
        channel: str,
        access: Access,
        buffer: Array | None,
    ) -> None:
        depth, height, width = size
        if min(size) < 0:
            raise invalid(f"an image cannot have {width} by {height} by {depth} pixels")
        wire_channel, dtype = choose("channel", channel, _CHANNELS)
        self._resource = Resource(session, "image")
        request = pb.CreateImageRequest(
            handle=self._resource.handle,
            kind=choose("kind", kind, _KINDS),
            format=pb.ImageFormat(order=choose("order", order, _ORDERS), type=wire_channel),
            width=width,
            height=height,
            depth=depth,
            access=choose("access", access, _ACCESSES),
            buffer=None if buffer is None else _start_of(buffer, session, 0),
        )
        self._image = session.call(Command(create_image=request)).create_image.image
        self._dtype = np.dtype(dtype)
        self._has_depth = kind in ("2d_array", "3d")

    @property
    def shape(self) -> tuple[int, ...]:
        """Its height, width and channels. A "3d" or "2d_array" image has its depth first."""
        image = self._image
        plane = image.height, image.width, image.pixel_bytes // self._dtype.itemsize
        return (image.depth, *plane) if self._has_depth else plane

    @property
    def dtype(self) -> np.dtype[Any]:
        """What stores a channel."""
        return self._dtype

    def write(self, pixels: ArrayLike, *, x: int = 0, y: int = 0, z: int = 0) -> None:
        """Queues a store of pixels. An only channel needs no axis."""
        content = packed(pixels, self._dtype)
        axes = len(self.shape) - 1
        channels = self.shape[-1]
        if content.shape[axes:] != (channels,) and not (content.ndim == axes and channels == 1):
            expected = f"({'depth, ' * self._has_depth}height, width, {channels})"
            raise mismatched(f"pixels have shape {expected}, not {content.shape}")
        content = content if self._has_depth else content[np.newaxis]
        depth, height, width = content.shape[:3]
        for rows, region in self._bands(self._region(x, y, z, width, height, depth)):
            request = pb.WriteImageRequest(
                image=self._resource.handle, region=region, data=content[rows].tobytes()
            )
            self._resource.session.send(Command(write_image=request))

    def read(
        self,
        *,
        x: int = 0,
        y: int = 0,
        z: int = 0,
        width: int | None = None,
        height: int | None = None,
        depth: int | None = None,
    ) -> NDArray[Any]:
        """Waits for earlier work, and downloads pixels."""
        whole = self._region(x, y, z, width, height, depth)
        pixels = np.empty((whole.depth, whole.height, whole.width, self.shape[-1]), self._dtype)
        for rows, region in self._bands(whole):
            request = pb.ReadImageRequest(image=self._resource.handle, region=region)
            data = self._resource.session.call(Command(read_image=request)).read_image.data
            pixels[rows] = np.frombuffer(data, self._dtype).reshape(pixels[rows].shape)
        return pixels if self._has_depth else pixels.reshape(pixels.shape[1:])

    def fill(self, color: Sequence[float], **region: int) -> None:
        """Queues a store of red, green, blue and alpha. It takes a region as `read` does."""
        pixels = self._region(**region)
        if pixels.depth:
            request = pb.FillImageRequest(image=self._resource.handle, region=pixels, color=color)
            self._resource.session.send(Command(fill_image=request))

    def copy_to(
        self, target: "Image | Array", *, at: tuple[int, int, int] = (0, 0, 0), **region: int
    ) -> None:
        """Queues a copy of pixels to an array's bytes, or `at` (x, y, z) of a like image."""
        pixels = self._region(**region)
        if isinstance(target, Image):
            there = target._region(*at, pixels.width, pixels.height, pixels.depth)
            self._copy(pixels, self._place(pixels), target._place(there))
        else:
            self._copy(pixels, self._place(pixels), self._place_in(target, pixels))

    def copy_from(self, array: Array, **region: int) -> None:
        """Queues a copy of an array's bytes to pixels."""
        pixels = self._region(**region)
        self._copy(pixels, self._place_in(array, pixels), self._place(pixels))

    def _copy(self, pixels: pb.Rectangle, source: pb.PixelOrigin, target: pb.PixelOrigin) -> None:
        size = [pixels.width, pixels.height, pixels.depth]
        request = pb.CopyImageRequest(source=source, destination=target, size=size)
        self._resource.session.send(Command(copy_image=request))

    def _place(self, pixels: pb.Rectangle) -> pb.PixelOrigin:
        return pb.PixelOrigin(image=self._resource.handle, x=pixels.x, y=pixels.y, z=pixels.z)

    def _place_in(self, array: Array, pixels: pb.Rectangle) -> pb.PixelOrigin:
        needed = pixels.width * pixels.height * pixels.depth * self._image.pixel_bytes
        return pb.PixelOrigin(buffer=_start_of(array, self._resource.session, needed))

    def _region(
        self,
        x: int = 0,
        y: int = 0,
        z: int = 0,
        width: int | None = None,
        height: int | None = None,
        depth: int | None = None,
    ) -> pb.Rectangle:
        """Checked here, since one call may become many commands, and must not be half done."""
        image = self._image
        layers = max(image.depth, 1)
        width = image.width - x if width is None else width
        height = image.height - y if height is None else height
        depth = layers - z if depth is None else depth
        if not (0 <= x <= x + width <= image.width and 0 <= y <= y + height <= image.height):
            region = f"{width} by {height} pixels from ({x}, {y})"
            message = f"{region} pass the edge of a {image.width} by {image.height} image"
            raise InvalidArgumentError(message, "OUT_OF_BOUNDS")
        if not 0 <= z <= z + depth <= layers:
            message = f"a depth of {depth} from {z} passes the image's {layers}"
            raise InvalidArgumentError(message, "OUT_OF_BOUNDS")
        return pb.Rectangle(x=x, y=y, z=z, width=width, height=height, depth=depth)

    def _bands(self, whole: pb.Rectangle) -> Iterator[tuple[tuple[int, slice], pb.Rectangle]]:
        """As many rows at a time as one command takes."""
        if whole.width == 0:
            return
        step = max(MAX_INLINE_BYTES // (whole.width * self._image.pixel_bytes), 1)
        for layer in range(whole.depth):
            for top in range(0, whole.height, step):
                count = min(step, whole.height - top)
                band = pb.Rectangle(
                    x=whole.x, y=whole.y + top, z=whole.z + layer, width=whole.width, height=count
                )
                yield (layer, slice(top, top + count)), band

    def __repr__(self) -> str:
        return f"<remgpu.Image {self.dtype} {self.shape} on {self._resource.session.device.name}>"
