"""A folder of certificates, named as Kubernetes names them. Every node of a cluster may share one."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:  # It is slow to import, and few commands need it.
    from ssl import SSLContext


class Tls(Struct, frozen=True):
    """Finds the certificates in their folder, and makes SSL contexts from them."""

    folder: Path

    @classmethod
    def of(cls, folder: str | None) -> "Tls | None":
        """Takes the folder as a cluster's description names it. With none, the cluster has no TLS."""
        return cls(Path(folder)) if folder else None

    @property
    def ca(self) -> Path:
        return self.folder / "ca.crt"

    @property
    def certificate(self) -> Path:
        return self.folder / "tls.crt"

    @property
    def key(self) -> Path:
        return self.folder / "tls.key"

    def server_context(self) -> "SSLContext":
        """Raises an OSError that names the folder if a file is missing or wrong."""
        from ssl import Purpose, create_default_context

        context = create_default_context(Purpose.CLIENT_AUTH)
        try:
            context.load_verify_locations(self.ca)
            context.load_cert_chain(self.certificate, self.key, password="")  # OpenSSL must not prompt.
        except OSError as error:
            raise OSError(
                f"{self.folder} must hold ca.crt, tls.crt and its unencrypted tls.key, as PEM "
                f"({error.strerror}); `ringlab certs` writes such a folder"
            ) from None
        return context

    def client_context(self) -> "SSLContext":
        return trusting(self.ca)


def trusting(ca: Path) -> "SSLContext":
    """Returns a client's context that trusts this authority alone."""
    from ssl import create_default_context

    try:
        return create_default_context(cafile=ca)
    except OSError as error:
        raise OSError(f"{ca} must be a certificate, as PEM ({error.strerror})") from None
