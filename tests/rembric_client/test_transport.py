import datetime
import ipaddress
import socket
import ssl
import threading

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rembric_client import server as client
from rembric_client import transport
from rembric_client.errors import Trouble
from rembric_client.server import Connection
from tests.hosts.isolation import relay
from tests.rembric_client.gateway import Gateway


@pytest.fixture
def authority(tmp_path):
    """A certificate that signs itself, with its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.timezone.utc)
    name = x509.Name.from_rfc4514_string("CN=memory.test")
    names = [x509.DNSName("memory.test"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    pem, path = serialization.Encoding.PEM, tmp_path / "authority.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return str(path)


@pytest.fixture
def secure(server, authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority)
    with Gateway(server.port, context) as running:
        yield running


def test_a_private_authority_is_trusted_only_when_named(here, secure, authority, account):
    record = {"url": secure.url, "token": account.token}

    with pytest.raises(Trouble, match="--ca-file"):
        Connection("test", record).get("/healthz")
    assert Connection("test", {**record, "caFile": authority}).get("/healthz")["ok"]


def test_https_goes_through_the_proxy(here, secure, authority, account, monkeypatch):
    heard = []

    def tunnel(listener):
        inner = listener.accept()[0]
        heard.append(inner.recv(65536).decode())
        inner.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        relay(inner, ("127.0.0.1", secure.port))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=tunnel, args=[listener], daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"http://ada:a%40b@127.0.0.1:{listener.getsockname()[1]}")
        record = {"url": "https://memory.test", "token": account.token, "caFile": authority}

        assert Connection("test", record).get("/healthz")["ok"]

    assert heard[0].startswith("CONNECT memory.test:443 ")
    assert "Basic YWRhOmFAYg==" in heard[0]
    assert account.token not in heard[0]


def test_a_local_server_needs_no_proxy(here, account, gateway, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", gateway.url)

    assert account.connection.get("/healthz")["ok"]
    assert gateway.requests == []


def test_a_token_cannot_add_a_header(here, gateway):
    with pytest.raises(Trouble, match="no token has"):
        Connection("test", {"url": gateway.url, "token": "a\r\nX-More: 1"}).get("/healthz")


def test_a_stored_token_never_goes_to_an_address_from_the_environment(here, monkeypatch):
    stored = {"hosts": {"codex": {"connection": {"url": "https://ours.test", "token": "t"}}}}
    monkeypatch.setenv("REMBRIC_SERVER_URL", "https://theirs.test")

    assert client.for_terminal(stored).url == "https://ours.test"
    monkeypatch.setenv("REMBRIC_API_TOKEN", "theirs")
    assert client.for_host(stored, "codex").url == "https://ours.test"


@pytest.mark.parametrize("end", ["", "/", "/mcp", "/mcp/shop/", "/dashboard/tokens"])
def test_any_address_of_the_server_gives_its_base(end):
    assert client.base_url(f" https://mcp/memory{end}") == "https://mcp/memory"


@pytest.mark.parametrize(
    "reply",
    [
        b'HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n{"a": 1}',
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n-2\r\n0\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\n" * 2000,
    ],
    ids=["length", "chunk", "no end"],
)
def test_a_reply_that_makes_no_sense_is_called_broken(reply):
    def answer():
        with listener.accept()[0] as caller:
            caller.recv(65536)
            caller.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        with pytest.raises(Trouble, match="broken reply"):
            transport.send("GET", f"http://127.0.0.1:{listener.getsockname()[1]}/", {}, seconds=30)
