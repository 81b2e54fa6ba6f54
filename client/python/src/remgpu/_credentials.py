"""The certificates that a client trusts and shows, from arguments or the environment."""

import os
from pathlib import Path

from remgpu._failures import invalid

File = str | os.PathLike[str]


def _read_pem(given: File | None, variable: str) -> bytes | None:
    path = given or os.environ.get(variable)
    if not path:
        return None
    try:
        pem = Path(path).read_bytes()
    except OSError as error:
        raise invalid(f"{path}: {error.strerror}") from None
    if b"-----BEGIN" not in pem:
        raise invalid(f"{path} is not a PEM file")
    return pem


def authority(ca_file: File | None) -> bytes | None:
    return _read_pem(ca_file, "REMGPU_CA_FILE")


def identity(cert_file: File | None, key_file: File | None) -> tuple[bytes, bytes] | None:
    certificate = _read_pem(cert_file, "REMGPU_CERT_FILE")
    key = _read_pem(key_file, "REMGPU_KEY_FILE")
    if certificate is None and key is None:
        return None
    if certificate is None or key is None:
        raise invalid("cert_file and key_file (REMGPU_CERT_FILE, REMGPU_KEY_FILE) go together")
    return certificate, key
