"""Building programs: from source, from binaries, or by linking others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from remgpu._choices import choose
from remgpu._core import Resource, Session, gather_headers, program_parts
from remgpu._kernel import Kernel, Language
from remgpu.errors import BuildError
from remgpu.v1 import program_pb2 as pb
from remgpu.v1.command_pb2 import Command

_LANGUAGES: dict[Language, pb.Language] = {
    None: pb.LANGUAGE_UNSPECIFIED,
    "cuda": pb.LANGUAGE_CUDA,
    "opencl": pb.LANGUAGE_OPENCL_C,
    "ptx": pb.LANGUAGE_PTX,
}


@dataclass(frozen=True, kw_only=True)
class Source:
    """A program, and how to build it."""

    text: str = ""
    file_name: str = ""
    language: Language = None
    options: Sequence[str] = ()
    timeout: float | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    local_headers: bool = False
    instantiations: Sequence[str] = ()
    binary: bytes = b""
    link: Sequence["Program"] = ()
    product: pb.BuildProduct = pb.BUILD_PRODUCT_UNSPECIFIED


def _complete(source: Source) -> Source:
    """With a list of options, and with any headers that are to be read from this machine."""
    options = [source.options] if isinstance(source.options, str) else list(source.options)
    if not source.local_headers:
        return replace(source, options=options)
    text, options, headers = gather_headers(source.text, options, list(source.headers.items()))
    return replace(source, text=text, options=options, headers=dict(headers))


class Program:
    """What a build has made, from `Context.build`, `link` or `load`."""

    def __init__(self, session: Session, source: Source) -> None:
        source = _complete(source)
        self._resource = Resource(session, "program")
        handle = self._resource.handle
        create = pb.CreateProgramRequest(
            handle=handle,
            language=choose("language", source.language, _LANGUAGES),
            source=source.text,
            name=source.file_name,
            in_parts=bool(source.binary or source.link),
        )
        session.prepare(Command(create_program=create))
        for part in program_parts(handle, list(source.headers.items()), source.binary):
            session.prepare(part)
        build = pb.BuildProgramRequest(
            program=handle,
            options=source.options,
            timeout_seconds=source.timeout,
            instantiations=source.instantiations,
            product=source.product,
            link=[program._resource.handle for program in source.link],
        )
        try:
            built = session.prepare(Command(build_program=build))
        except BuildError as error:
            if found := session.prepare(Command(get_program={"program": handle})):
                error.details["log"] = found.get_program.program.log
            raise
        self._description = built.build_program.program if built else pb.Program()

    @property
    def log(self) -> str:
        """The compiler's warnings."""
        return self._description.log

    @property
    def kernel_names(self) -> list[str]:
        return list(self._description.kernels)

    def kernel(self, name: str, *, launch_timeout: float | None = None) -> Kernel:
        """One of its kernels, which may outlive it."""
        session = self._resource.session
        kernel = Resource(session, "kernel")
        find = pb.CreateKernelRequest(
            handle=kernel.handle, program=self._resource.handle, name=name
        )
        created = session.prepare(Command(create_kernel=find))
        description = created.create_kernel.kernel if created else pb.Kernel(name=name)
        return Kernel(kernel, description, self.log, launch_timeout)

    def binary(self) -> bytes:
        """What `Context.load` takes, on the same model of device, driver and server version."""
        binary = bytearray()
        while True:
            request = pb.ReadProgramBinaryRequest(program=self._resource.handle, offset=len(binary))
            reply = self._resource.session.call(Command(read_program_binary=request))
            binary += reply.read_program_binary.data
            if len(binary) >= reply.read_program_binary.size_bytes:
                return bytes(binary)

    def __repr__(self) -> str:
        return f"<remgpu.Program with {', '.join(self.kernel_names) or 'no kernels'}>"
