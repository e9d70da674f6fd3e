"""TLS for the link, with nothing to set up: both ends derive one key and certificate from DREW_RUNNER_SECRET.

Each end trusts only that certificate, so the link is private, and open only to those who have the secret.
"""

import hashlib
import ssl
import tempfile
from datetime import datetime

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from drew.errors import DrewError

_SHORTEST_SECRET = 32


def link_tls(secret: str, server: bool) -> ssl.SSLContext:
    if len(secret) < _SHORTEST_SECRET:
        raise DrewError(
            f"[runners] needs DREW_RUNNER_SECRET, of {_SHORTEST_SECRET} characters or more and the same on the engine "
            "and each runner. `openssl rand -hex 32` makes one."
        )
    key = Ed25519PrivateKey.from_private_bytes(hashlib.sha256(b"drew runner link\0" + secret.encode()).digest())
    name = x509.Name.from_rfc4514_string("CN=drew")
    # Ed25519 signs the same bytes in the same way, so every machine arrives at the same certificate.
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2999, 1, 1))
    certificate = builder.sign(key, None).public_bytes(serialization.Encoding.PEM)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname, context.verify_mode = False, ssl.CERT_REQUIRED
    context.load_verify_locations(cadata=certificate.decode())
    with tempfile.NamedTemporaryFile() as file:
        encoding, plain = serialization.Encoding.PEM, serialization.NoEncryption()
        file.write(certificate + key.private_bytes(encoding, serialization.PrivateFormat.PKCS8, plain))
        file.flush()
        context.load_cert_chain(file.name)
    return context
