"""Certificates that trustme cannot make: those that say where their issuer is."""

import datetime
import ipaddress
import ssl
from dataclasses import dataclass

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding


@dataclass
class Issued:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @property
    def der(self):
        return self.certificate.public_bytes(Encoding.DER)

    @property
    def pem(self):
        return self.certificate.public_bytes(Encoding.PEM)

    def key_pem(self, passphrase=None):
        lock = passphrase and serialization.BestAvailableEncryption(passphrase.encode())
        form = serialization.PrivateFormat.PKCS8
        return self.key.private_bytes(Encoding.PEM, form, lock or serialization.NoEncryption())

    def save(self, path, *chain):
        """With its key, as a server or a client needs it."""
        path.write_bytes(b"".join(each.pem for each in (self, *chain)) + self.key_pem())
        return str(path)

    def server_context(self, folder, *chain):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.save(folder / "server.pem", *chain))
        return context


def issue(name, by=None, issuer_url=None, *, issuer_name=None, last_year=2200, curve=ec.SECP256R1):
    """An address for `name` makes a server's or client's certificate, and a word an authority's."""
    key, is_leaf = ec.generate_private_key(curve()), name[0].isdigit()
    issuer = by.certificate.subject if by else _named(issuer_name or name)
    builder = x509.CertificateBuilder(
        issuer,
        _named(name),
        key.public_key(),
        x509.random_serial_number(),
        datetime.datetime(2000, 1, 1),
        datetime.datetime(last_year, 1, 1),
    ).add_extension(x509.BasicConstraints(not is_leaf, None), True)
    if is_leaf:
        address = x509.IPAddress(ipaddress.ip_address(name))
        builder = builder.add_extension(x509.SubjectAlternativeName([address]), False)
    if issuer_url:
        place = x509.UniformResourceIdentifier(issuer_url)
        access = x509.AccessDescription(x509.AuthorityInformationAccessOID.CA_ISSUERS, place)
        builder = builder.add_extension(x509.AuthorityInformationAccess([access]), False)
    return Issued(builder.sign(by.key if by else key, hashes.SHA256()), key)


def _named(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
