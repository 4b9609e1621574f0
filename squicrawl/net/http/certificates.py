"""The roots that are trusted, and chains that servers leave incomplete."""

import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import certifi

if TYPE_CHECKING:
    from cryptography.x509 import Certificate
    from OpenSSL.crypto import X509Store

_MOST_MISSING = 3  # certificates fetched for one chain
_PEM = b"-----BEGIN"


class TrustStore:
    """Python's own roots, and so SSL_CERT_FILE and SSL_CERT_DIR; certifi's if it has none.

    `cryptography` is imported only when a chain is incomplete, as it is slow to load.
    """

    @cached_property
    def locations(self) -> tuple[str | None, str | None]:
        """A file of roots and a folder of them. At least one is given."""
        paths = ssl.get_default_verify_paths()
        file = None
        folder = None
        with suppress(OSError):
            file = paths.cafile if paths.cafile and _PEM in Path(paths.cafile).read_bytes() else None
        with suppress(OSError):
            folder = paths.capath if paths.capath and any(Path(paths.capath).glob("*.0")) else None
        return (file, folder) if file or folder else (certifi.where(), None)

    async def complete(self, sent: list[bytes], fetch: Callable[[str], Awaitable[bytes]]) -> bytes | None:
        """The issuers of a server's certificate up to a trusted root, as PEM.

        Those that it did not send are fetched from where the certificates say, as browsers do.
        """
        known = [certificate for pem in sent for certificate in _parse(pem)]
        if not known:
            return None
        for _ in range(_MOST_MISSING):
            if issuers := self._verified_issuers(known):
                return issuers
            url = _issuer_url(_top_of_chain(known))
            fetched = _parse(await fetch(url)) if url else []
            if not fetched:
                return None
            known += fetched
        return self._verified_issuers(known)

    @cached_property
    def _roots(self) -> "X509Store":
        from OpenSSL.crypto import X509Store

        store = X509Store()
        store.load_locations(*self.locations)
        return store

    def _verified_issuers(self, known: list["Certificate"]) -> bytes | None:
        from OpenSSL import crypto

        leaf, *others = map(crypto.X509.from_cryptography, known)
        try:
            chain = crypto.X509StoreContext(self._roots, leaf, others).get_verified_chain()
        except crypto.X509StoreContextError:
            return None
        issuers = chain[1:] or chain  # a trusted root may itself be the server's certificate
        return b"".join(crypto.dump_certificate(crypto.FILETYPE_PEM, issuer) for issuer in issuers)


def _parse(data: bytes) -> list["Certificate"]:
    """Issuers publish their certificates as PEM, DER or PKCS #7."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import pkcs7

    with suppress(ValueError, x509.InvalidVersion):
        return x509.load_pem_x509_certificates(data) if _PEM in data else [x509.load_der_x509_certificate(data)]
    with suppress(ValueError):
        return pkcs7.load_der_pkcs7_certificates(data)
    return []


def _top_of_chain(known: list["Certificate"]) -> "Certificate":
    """The last that can be reached from the server's own certificate, which is the first."""
    certificate = known[0]
    by_subject = {each.subject: each for each in known}
    while issuer := by_subject.pop(certificate.issuer, None):
        certificate = issuer
    return certificate


def _issuer_url(certificate: "Certificate") -> str | None:
    from cryptography import x509
    from cryptography.x509.oid import AuthorityInformationAccessOID

    with suppress(x509.ExtensionNotFound, x509.DuplicateExtension, ValueError):
        for access in certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value:
            url = str(access.access_location.value)
            if access.access_method == AuthorityInformationAccessOID.CA_ISSUERS and url.startswith("http://"):
                return url
    return None
