"""A certificate authority that lives in memory for one run, so that Sayso can end TLS for a host that has a token."""

import os
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ....engine.core.hosts import NetworkHost

_PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self, name: str = "Sayso, for one run") -> None:
        self._key, self._name = ec.generate_private_key(ec.SECP256R1()), _named(name)
        builder = self._builder(self._name, self._key, is_authority=True)
        self.certificate = builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM).strip()

    def server_context(self, host: NetworkHost) -> ssl.SSLContext:
        key, name = ec.generate_private_key(ec.SECP256R1()), host.address
        names = x509.SubjectAlternativeName([x509.IPAddress(name) if name else x509.DNSName(host.name)])
        builder = self._builder(_named(host.name[:64]), key, is_authority=False).add_extension(names, critical=False)
        builder = builder.add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        # Python loads a key only from a path, and this one must never be on a disk.
        with open(os.memfd_create("certificate"), "wb", buffering=0) as file:
            file.write(private + builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM))
            context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
        return context

    def _builder(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *, is_authority: bool
    ) -> x509.CertificateBuilder:
        """Strict clients, such as Python 3.13, insist on each of these extensions."""
        now, public = datetime.now(UTC), key.public_key()
        since, until = now - timedelta(days=1), now + timedelta(days=365)
        usage = x509.KeyUsage(True, False, False, False, False, is_authority, is_authority, False, False)
        return (
            x509.CertificateBuilder(self._name, subject, public, x509.random_serial_number(), since, until)
            .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
