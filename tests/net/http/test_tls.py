import datetime
import os
import socketserver
import time
from contextlib import suppress

import certifi
import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.x509.oid import AuthorityInformationAccessOID
from OpenSSL import crypto

from tests.loopback import Reply, address_of, page
from tests.net.servers import server_context, serving

# HTTP/2 frames: a length, a type, flags and a stream. The answer's one byte says `:status 200`.
EMPTY_SETTINGS_FRAME = bytes.fromhex("000000 04 00 00000000")
FIRST_REQUEST_FRAME_HEAD = bytes.fromhex("01 05 00000001")
FIRST_ANSWER_FRAME = bytes.fromhex("000001 01 05 00000001 88")


@pytest.fixture(autouse=True)
def pages(web):
    web.routes.update({host: page() for host in ("a.test", "a_b.t.test", "-a-.t.test")})


def der(authority):
    return x509.load_pem_x509_certificate(authority.cert_pem.bytes()).public_bytes(serialization.Encoding.DER)


def without_chain(issuer, link):
    """A certificate for a.test that is sent alone, and says where its issuer's is."""
    issued = issuer.issue_cert("a.test")
    leaf = x509.load_pem_x509_certificate(issued.cert_chain_pems[0].bytes())
    access = x509.AccessDescription(AuthorityInformationAccessOID.CA_ISSUERS, x509.UniformResourceIdentifier(link))
    dates = leaf.not_valid_before_utc, leaf.not_valid_after_utc
    builder = x509.CertificateBuilder(leaf.issuer, leaf.subject, leaf.public_key(), 1, *dates, list(leaf.extensions))
    key = serialization.load_pem_private_key(issuer.private_key_pem.bytes(), None)
    signed = builder.add_extension(x509.AuthorityInformationAccess([access]), False).sign(key, hashes.SHA256())
    return trustme.LeafCert(issued.private_key_pem.bytes(), signed.public_bytes(serialization.Encoding.PEM), [])


def test_certificates_are_verified(authority, serve_tls, connect, web):
    expired = authority.issue_cert("a.test", not_after=datetime.datetime(2020, 1, 1))
    bad = [authority.issue_cert("other.test"), trustme.CA().issue_cert("a.test"), expired]
    urls = [f"https://a.test:{serve_tls(certificate)}/" for certificate in bad]
    assert connect().statuses([*urls, "https://a.test/"]) == ["bad certificate"] * 3 + ["TLS failure"]
    assert connect(DOWNLOAD_VERIFY_CERTIFICATES=False).statuses(urls) == [200] * 3


def test_old_ciphers_and_odd_host_names(authority, serve_tls, wire):
    certificate = authority.issue_cert("*.t.test", key_type=trustme.KeyType.RSA)
    ports = [serve_tls(certificate, ciphers) for ciphers in ("AES128-GCM-SHA256", "ECDHE-RSA-AES128-SHA", None)]
    assert wire.statuses(f"https://a_b.t.test:{port}/" for port in ports) == [200] * 3
    assert wire.status(f"https://-a-.t.test:{ports[0]}/") == 200


def test_a_missing_intermediate_is_fetched_once_and_verified(authority, serve_tls, wire, web):
    middle, stranger = authority.create_child_ca(), trustme.CA().create_child_ca()
    web.routes |= {"ca.test/middle": Reply(der(middle)), "ca.test/stranger": Reply(der(stranger))}

    def status(issuer, path):
        return wire.status(f"https://a.test:{serve_tls(without_chain(issuer, f'http://ca.test:{web.port}{path}'))}/")

    assert status(middle, "/middle") == status(middle, "/middle") == 200
    assert web.pages() == ["http://ca.test/middle"]
    assert status(stranger, "/stranger") == status(stranger, "/middle") == status(middle, "/none") == "bad certificate"


def test_a_certificate_cannot_lead_into_a_private_address(authority, serve_tls, connect, web):
    middle, wire = authority.create_child_ca(), connect(SQUICRAWL_ALLOW_NETWORKS="")
    wire.network.trust("a.test")
    port = serve_tls(without_chain(middle, f"http://ca.test:{web.port}/"))
    assert wire.get(f"https://a.test:{port}/") == "bad certificate"
    assert web.connections == 0


def test_the_roots_are_loaded_once(authority, serve_tls, wire, tmp_path):
    first, second = (serve_tls(authority.issue_cert("a.test")) for _ in range(2))
    assert wire.status(f"https://a.test:{first}/") == 200
    (tmp_path / "roots.pem").unlink()
    assert wire.status(f"https://a.test:{second}/") == 200


def test_certifi_serves_only_when_the_trust_store_is_empty(authority, serve_tls, connect, tmp_path, monkeypatch):
    other = trustme.CA()
    other.cert_pem.write_to_path(tmp_path / "certifi.pem")
    monkeypatch.setattr(certifi, "where", lambda: str(tmp_path / "certifi.pem"))
    url = f"https://a.test:{serve_tls(other.issue_cert('a.test'))}/"
    assert connect().status(url) == "bad certificate"
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)
    assert connect().status(url) == 200


@pytest.mark.parametrize("has_file", [True, False])
def test_a_folder_of_roots(authority, serve_tls, connect, tmp_path, monkeypatch, has_file):
    other = trustme.CA()
    name = crypto.load_certificate(crypto.FILETYPE_PEM, other.cert_pem.bytes()).subject_name_hash()
    other.cert_pem.write_to_path(tmp_path / f"{name:08x}.0")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    if not has_file:
        monkeypatch.setenv("SSL_CERT_FILE", os.devnull)
    assert connect().status(f"https://a.test:{serve_tls(other.issue_cert('a.test'))}/") == 200


def test_a_body_with_no_length_may_end_without_a_tls_goodbye(authority, wire):
    context = server_context(authority.issue_cert("a.test"))

    class Abrupt(socketserver.BaseRequestHandler):
        def handle(self):
            with context.wrap_socket(self.request, server_side=True) as secure:
                length = b"Content-Length: 99\r\n" if b"/cut" in secure.recv(4096) else b""
                secure.sendall(b"HTTP/1.0 200 OK\r\n%b\r\n<html>" % length)
                time.sleep(0.05)

    with serving(Abrupt, address_of("a.test")) as port:
        whole, cut = (wire.get(f"https://a.test:{port}/{path}") for path in ("", "cut"))
    assert whole.body == b"<html>"
    assert whole.flags == []
    assert cut.flags == ["incomplete body"]


def test_a_handshake_that_is_cut_off_may_pass(authority, wire):
    class HangUp(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(4096)

    with serving(HangUp, address_of("a.test")) as port:
        assert wire.get(f"https://a.test:{port}/") == "cannot connect"


def test_http2_is_offered_and_given_up_if_it_is_broken(authority, wire):
    context, spoken = server_context(authority.issue_cert("a.test")), []
    context.set_alpn_protocols(["h2", "http/1.1"])

    class OnlyClaimsHttp2(socketserver.BaseRequestHandler):
        def handle(self):
            with context.wrap_socket(self.request, server_side=True) as secure:
                spoken.append(secure.selected_alpn_protocol())
                secure.recv(4096)
                secure.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
                time.sleep(0.05)  # so that the answer is read before the connection is reset

    with serving(OnlyClaimsHttp2, address_of("a.test")) as port:
        assert [wire.status(f"https://a.test:{port}/") for _ in range(2)] == ["connection lost", 200]
    assert spoken == ["h2", "http/1.1"]


def test_a_retry_does_not_use_an_http2_connection_that_died_silently(authority, wire):
    context = server_context(authority.issue_cert("a.test"))
    context.set_alpn_protocols(["h2"])

    class AnswersOnce(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), context.wrap_socket(self.request, server_side=True) as secure:
                secure.sendall(EMPTY_SETTINGS_FRAME)
                received = b""
                while FIRST_REQUEST_FRAME_HEAD not in received:
                    received += secure.recv(4096)
                secure.sendall(FIRST_ANSWER_FRAME)
                while secure.recv(4096):
                    pass

    with serving(AnswersOnce, address_of("a.test")) as port:
        url = f"https://a.test:{port}/"
        assert wire.get(url).protocol == "HTTP/2"
        assert wire.status(url, meta={"download_timeout": 0.2}) == "timeout"
        assert [wire.status(url, meta={"download_timeout": 5}) for _ in range(2)] == [200, 200]
