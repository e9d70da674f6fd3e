"""The certificate authorities that DREW trusts: the system's, and those in the files that the usual variables name.

Python, requests, git and Node each read a different variable, and most then forget the public authorities. DREW gives
all of them the same list.
"""

import base64
import contextlib
import functools
import os
import re
import ssl
from pathlib import Path

import certifi

from drew.errors import DrewError

CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS")
_PEM_BODY = re.compile(rb"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----")
_OF_CERTIFI = re.compile(rb"# SHA256 Fingerprint: \S+\s+(-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----)")


def named_ca_files() -> dict[Path, str]:
    """Each file, with the first variable that names it."""
    files: dict[Path, str] = {}
    for variable in CA_VARIABLES:
        if value := os.environ.get(variable, "").strip():
            path = Path(value)
            # With an unknown user after the ~, it stays as typed, and is then reported like any missing file.
            with contextlib.suppress(RuntimeError):
                path = path.expanduser()
            files.setdefault(path, variable)
    return files


def read_ca_file(variable: str, path: Path) -> frozenset[bytes]:
    """Its certificates in DER. Raises `DrewError` unless it has some and OpenSSL accepts them."""
    try:
        certificates = _certificates_in(path.read_bytes())
        _check_well_formed(certificates - _system_certificates())
    except (ssl.SSLError, ValueError):
        raise DrewError(f"{variable} names {path}, which holds a damaged certificate. Export it again.") from None
    except OSError as error:
        raise DrewError(f"{variable} names {path}, which cannot be read ({error.strerror}). Correct it.") from None
    if not certificates:
        raise DrewError(
            f"{variable} names {path}, which holds no certificate in PEM. "
            "`openssl x509 -inform der` converts the binary form."
        )
    return certificates


def tls_context() -> ssl.SSLContext:
    return _context_trusting(_trusted_certificates())


def trusted_bundle() -> str:
    """Every authority that this machine trusts, as PEM."""
    return _as_pem(_trusted_certificates())


def company_bundle() -> str:
    """The authorities that this machine trusts and a stock image does not, as PEM."""
    return _as_pem(_trusted_certificates() - _public_certificates())


def _certificates_in(content: bytes) -> frozenset[bytes]:
    """Only certificates are taken, so a private key in the same file goes nowhere."""
    return frozenset(base64.b64decode(body) for body in _PEM_BODY.findall(content))


@functools.cache
def _check_well_formed(certificates: frozenset[bytes]) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for certificate in certificates:
        context.load_verify_locations(cadata=certificate)


def _trusted_certificates() -> frozenset[bytes]:
    """A variable left over from another tool must not stop the engine. The doctor reports such a file."""
    found = set(_system_certificates())
    for path, variable in named_ca_files().items():
        with contextlib.suppress(DrewError):
            found |= read_ca_file(variable, path)
    return frozenset(found)


@functools.cache
def _public_certificates() -> frozenset[bytes]:
    """Companies append their own to certifi's file, or point it at the system's. Those lack its line of comment."""
    return _certificates_in(b"".join(_OF_CERTIFI.findall(Path(certifi.where()).read_bytes())))


def _system_certificates() -> frozenset[bytes]:
    return _read_store(os.environ.get("SSL_CERT_DIR", ""))


@functools.cache
def _read_store(other_folders: str) -> frozenset[bytes]:
    """OpenSSL's own store. Where Python has none, as with python.org's on a Mac, the public authorities."""
    defaults = ssl.get_default_verify_paths()
    folders = [defaults.openssl_capath, *filter(None, other_folders.split(os.pathsep))]
    files = [Path(defaults.openssl_cafile), *(file for folder in folders for file in Path(folder).glob("*.[0-9]"))]
    found: set[bytes] = set()
    for file in files:
        with contextlib.suppress(OSError, ValueError):
            found |= _certificates_in(file.read_bytes())
    return frozenset(found) or _certificates_in(Path(certifi.where()).read_bytes())


@functools.cache
def _context_trusting(certificates: frozenset[bytes]) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=b"".join(certificates))
    # As curl and Node do: accept an intermediate CA as the root, and the loosely made CAs of inspecting proxies,
    # which Python refuses from 3.13 on.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.set_alpn_protocols(["http/1.1"])
    return context


def _as_pem(certificates: frozenset[bytes]) -> str:
    return "".join(map(ssl.DER_cert_to_PEM_cert, sorted(certificates)))
