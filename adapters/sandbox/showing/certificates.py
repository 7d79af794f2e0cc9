"""The certificate authorities that the person trusts, such as their company's."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from glob import glob

# Programs find their certificates through these.
VARIABLES = (
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"),
    *(
        "AWS_CA_BUNDLE",
        "CARGO_HTTP_CAINFO",
        "DENO_CERT",
        "CODEX_CA_CERTIFICATE",
        "CONDA_SSL_VERIFY",
        "NIX_SSL_CERT_FILE",
    ),
)
_OF_THE_SYSTEM = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


class Certificates:
    def __init__(self, named_in_settings: Iterable[str] = ()) -> None:
        self.system_file = next(filter(os.path.isfile, (*_OF_THE_SYSTEM, "/etc/ssl/cert.pem")), None)
        named = [*(os.environ.get(name, "") for name in VARIABLES), *named_in_settings]
        for folder in filter(os.path.isabs, os.environ.get("SSL_CERT_DIR", "").split(os.pathsep)):
            named += [] if folder.startswith("/etc/") else (f"{folder}/{each}" for each in glob("*.0", root_dir=folder))
        self.is_chosen = any(named)
        self._files = [each for each in dict.fromkeys(named) if each and each != self.system_file]

    @cached_property
    def extra(self) -> list[bytes]:
        """Those that the system does not trust.

        Only certificates are taken, as the same file can hold a private key.
        """
        found = dict.fromkeys(each for file in self._files for each in _certificates_in(file))
        system = {*_certificates_in(self.system_file)} if found else set[bytes]()
        return [each for each in found if each not in system]

    def all_with(self, more: Iterable[bytes] = ()) -> bytes:
        return b"\n".join([*_certificates_in(self.system_file), *self.extra, *more, b""])


def _certificates_in(path: str | None) -> list[bytes]:
    with suppress(OSError):
        if path and os.path.isfile(path):
            with open(path, "rb") as file:
                return _CERTIFICATE.findall(file.read().replace(b"\r", b""))
    return []


@cache
def for_java(bundle: bytes) -> bytes:
    """The same certificates as a trust store with no password, which is the only form that Java reads."""
    import warnings

    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12

    entries: list[pkcs12.PKCS12Certificate] = []
    # Some of the system's oldest certificates break rules that came later.
    with warnings.catch_warnings(action="ignore"):
        for number, text in enumerate(_CERTIFICATE.findall(bundle)):
            with suppress(ValueError):
                entries.append(pkcs12.PKCS12Certificate(x509.load_pem_x509_certificate(text), b"%d" % number))
    return pkcs12.serialize_java_truststore(entries, NoEncryption())
