"""Client ID Metadata Documents. Nothing is fetched but from a loopback server started here."""

import json
import socket
import ssl
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from oauth2_provider import cimd
from oauth2_provider.models import Application

from memories import clock
from tests.oauth.helpers import CALLBACK, reach


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.fetched.append(self.path)
        self.send_response(302 if self.path == "/moved" else 200)
        self.send_header("Location", "/client.json")
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        usual = {"client_id": self.server.url + self.path, "redirect_uris": [CALLBACK]}
        self.wfile.write(json.dumps(usual | self.server.document).encode())

    def log_message(self, *arguments):
        pass


def certificate_for_localhost():
    key, now = ec.generate_private_key(ec.SECP256R1()), clock.now()
    name = x509.Name.from_rfc4514_string("CN=localhost")
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    return private + certificate.public_bytes(pem)


def resolve_to(monkeypatch, address):
    def look_up(host, port, *arguments, **options):
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


@pytest.fixture
def guarded_site(app, settings, tmp_path, monkeypatch):
    """The client's own https site, whose certificate the server trusts."""
    settings.OAUTH_CLIENT_DOCUMENTS = True
    (pem := tmp_path / "site.pem").write_bytes(certificate_for_localhost())
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    resolve_to(monkeypatch, "127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with HTTPServer(("127.0.0.1", 0), Handler) as site:
        site.socket = context.wrap_socket(site.socket, server_side=True)
        site.url, site.fetched, site.document = f"https://localhost:{site.server_port}", [], {}
        app.id = f"{site.url}/client.json"
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield site
        site.shutdown()


@pytest.fixture
def site(guarded_site, monkeypatch):
    """The toolkit has no setting that lets loopback pass for the internet."""
    monkeypatch.setattr(cimd, "_ip_is_public", lambda address: address == "127.0.0.1")
    return guarded_site


def is_refused(app, **fields):
    page = app.authorize(**fields)
    return page.status_code == 400 and "metadata document" in page.text


def test_a_client_connects_with_its_document_and_only_consent_fetches_it(app, site):
    site.document = {
        "client_name": "Notes\u202e",
        "grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:jwt-bearer"],
        "token_endpoint_auth_method": "private_key_jwt",
        "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
    }
    metadata = app.browser.get("/.well-known/oauth-authorization-server").json()
    assert metadata["client_id_metadata_document_supported"]
    page = app.consent_page().text
    assert "<bdi>Notes</bdi>" in page
    assert f"<strong>localhost:{site.server_port}</strong>" in page
    pair = app.connect()

    Application.objects.update(cimd_expires_at=clock.now() - timedelta(seconds=1))
    assert reach(app.refresh(pair).json()["access_token"]) == {"app"}
    assert app.refresh(pair, client_id=f"{site.url}/other.json").status_code == 401
    assert site.fetched == ["/client.json"]

    site.document = {"redirect_uris": ["https://app.example.com/new"]}
    assert "redirect_uri is not one" in app.authorize().text


def test_a_bad_document_registers_nothing(app, site):
    documents = [
        {"client_id": f"{site.url}/another.json"},
        {"redirect_uris": ["http://app.example.com/callback"]},
        {"client_secret": "shared"},
        {"token_endpoint_auth_method": "private_key_jwt"},
        {"padding": "x" * 17_000},
    ]
    for number, site.document in enumerate(documents):
        assert is_refused(app, client_id=f"{site.url}/{number}.json"), site.document
    site.document = {}
    assert is_refused(app, client_id=f"{site.url}/moved")
    assert len(site.fetched) == len(documents) + 1
    assert not Application.objects.filter(client_id__startswith="https:").exists()


def test_the_setting_turns_fetching_off(app, site, settings):
    settings.OAUTH_CLIENT_DOCUMENTS = False
    assert is_refused(app)
    assert not site.fetched


def test_loopback_is_not_fetched_from(app, guarded_site):
    assert is_refused(app)
    assert not guarded_site.fetched


def test_no_connection_is_tried_to_a_private_address(app, settings, monkeypatch):
    settings.OAUTH_CLIENT_DOCUMENTS = True
    monkeypatch.setattr(socket, "socket", lambda *_, **__: pytest.fail("A socket was opened."))
    for number, address in enumerate(["10.0.0.1", "169.254.0.1", "fd00::1", "::ffff:10.0.0.1"]):
        resolve_to(monkeypatch, address)
        assert is_refused(app, client_id=f"https://app.invalid/{number}.json")
