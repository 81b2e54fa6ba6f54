"""Plane rotations."""

from collections.abc import Iterable

from remgpu import _core
from remgpu._core import Operand, element, require_blas_type, view_of
from remgpu._dtypes import real_part
from remgpu._operands import AnArray, Coefficient, zeros_beside
from remgpu._packing import packed_views, run
from remgpu.v1 import blas_pb2 as pb
from remgpu.v1.command_pb2 import Command

_PARAM_SHAPE = (5,)


def rot(x: AnArray, y: AnArray, c: Coefficient, s: Coefficient) -> tuple[AnArray, AnArray]:
    """(x, y) = (c x + s y, c y - conj(s) x). c and s are both numbers or both arrays."""
    run(_core.rot, x, y, c, s, written=(x, y))
    return x, y


def rotg(a: AnArray, b: AnArray) -> tuple[AnArray, AnArray]:
    """The c and s that take the elements (a, b) to (r, 0). a becomes r, and a real b becomes z."""
    first = view_of("a", a)
    require_blas_type("a", first)
    session = first.session
    c = zeros_beside("a", a, (), real_part(first.dtype))
    s = zeros_beside("a", a, ())
    elements = pb.RotgRequest.Device(
        a=element("a", a, session),
        b=element("b", b, session, first.data_type),
        c=c._view.element(),
        s=s._view.element(),
    )
    session.send(Command(rotg=pb.RotgRequest(device=elements)))
    return c, s


def rotm(x: AnArray, y: AnArray, param: AnArray | Iterable[float]) -> tuple[AnArray, AnArray]:
    """Applies the modified rotation `param`: flag, h11, h21, h12, h22."""
    if isinstance(param, Operand):
        with packed_views([param], written=()) as (packed,):
            run(_core.rotm, x, y, packed, written=(x, y))
    else:
        run(_core.rotm, x, y, list(map(float, param)), written=(x, y))
    return x, y


def rotmg(d1: AnArray, d2: AnArray, x1: AnArray, y1: AnArray) -> AnArray:
    """The `param` that zeroes the second of (sqrt(d1) x1, sqrt(d2) y1). Updates d1, d2 and x1."""
    first = view_of("d1", d1)
    require_blas_type("d1", first, must_be_real=True)
    session = first.session
    named = {"d1": d1, "d2": d2, "x1": x1, "y1": y1}
    elements = {name: element(name, each, session, first.data_type) for name, each in named.items()}
    param = zeros_beside("d1", d1, _PARAM_SHAPE)
    elements["param"] = param._view.element()
    session.send(Command(rotmg=pb.RotmgRequest(device=elements)))
    return param
