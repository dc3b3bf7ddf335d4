"""One HTTP request under one deadline.

`http.client` takes longer to import than a recall takes to answer, and its timeout is for each
read, so a server that dribbles could hold a prompt for ever. Redirects are never followed.
"""

from __future__ import annotations

import _socket
import _thread
import os
import time

from rembric_client import limits
from rembric_client.errors import Trouble

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Address:
    def __init__(self, url: str) -> None:
        self.scheme, _, rest = url.partition("://")
        authority, _, path = rest.partition("/")
        self.credentials, _, self.authority = authority.rpartition("@")
        self.path = f"/{path}"
        host, colon, port = self.authority.rpartition(":")
        if not colon or port.endswith("]"):
            host, port = self.authority, "443" if self.scheme == "https" else "80"
        self.host = host.strip("[]").lower()
        sound = self.scheme in ("http", "https") and url.isascii() and url.isprintable()
        if not (sound and " " not in url and host and port.isdecimal() and int(port) < 65536):
            raise Trouble(
                "That is not a server's address.",
                "not_configured",
                fix="Write it as https://memory.example.com or http://127.0.0.1:8787.",
            )
        self.port = int(port)

    @property
    def is_loopback(self) -> bool:
        numeric = self.host.replace(".", "").isdecimal()
        return self.host in ("localhost", "::1") or (numeric and self.host.startswith("127."))


class Response:
    def __init__(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.status, self.headers, self.body = status, headers, body


def send(
    method: str,
    url: str,
    headers: dict[str, str],
    body: bytes = b"",
    *,
    seconds: float,
    authority_file: str = "",
) -> Response:
    address = Address(url)
    proxy = _proxy_for(address)
    headers = {"Host": address.authority, "Connection": "close", **headers}
    if method != "GET":
        headers["Content-Length"] = str(len(body))
    target = address.path
    wire = _Wire(time.monotonic() + seconds)
    try:
        wire.connect(proxy or address)
        if address.scheme == "https":
            if proxy:
                wire.tunnel(address, _proxy_headers(proxy))
            wire.encrypt(address.host, authority_file)
        elif proxy:
            target, headers = url, {**headers, **_proxy_headers(proxy)}
        wire.write(f"{method} {target}", headers, body)
        response = wire.read_head()
        response.body = wire.read_body(response)
    except _socket.timeout:
        state = "not_responding" if wire.socket else "unreachable"
        raise Trouble(
            f"{address.authority} did not answer in time.", state, code="timeout"
        ) from None
    except OSError as error:
        raise _explain(error, address, proxy) from None
    except (ValueError, IndexError):
        raise Trouble(f"{address.authority} sent a broken reply.", "not_responding") from None
    finally:
        wire.close()
    return response


class _Wire:
    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self.socket: Any = None
        self.buffer = bytearray()

    def connect(self, address: Address) -> None:
        *others, last = self._look_up(address)
        for place in others:
            try:
                return self._connect_to(place, self._remaining() / 2)
            except OSError:
                continue
        return self._connect_to(last, self._remaining())

    def tunnel(self, address: Address, headers: dict[str, str]) -> None:
        host = f"[{address.host}]" if ":" in address.host else address.host
        target = f"{host}:{address.port}"
        self.write(f"CONNECT {target}", {"Host": target, **headers})
        if (status := self.read_head().status) != 200:
            raise ConnectionError(f"the proxy answered {status}")

    def encrypt(self, host: str, authority_file: str) -> None:
        import socket
        import ssl

        # Loading the system's authorities takes long, and a private one makes them needless.
        context = ssl.create_default_context(cafile=authority_file or None)
        self.socket = socket.socket(fileno=self.socket.detach())
        self.socket.settimeout(self._remaining())
        self.socket = context.wrap_socket(self.socket, server_hostname=host)

    def write(self, request: str, headers: dict[str, str], body: bytes = b"") -> None:
        lines = [f"{request} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        if not all(line.isascii() and line.isprintable() for line in lines):
            raise Trouble("The token holds a character that no token has.", "auth_failed")
        self.socket.settimeout(self._remaining())
        try:
            self.socket.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        except (BrokenPipeError, ConnectionResetError):
            return  # A server may refuse a large body before its end. Its reply says why.

    def read_head(self) -> Response:
        status = 0
        while status < 200:
            first, *lines = self._until(b"\r\n\r\n").decode("latin-1").split("\r\n")
            status = int(first.split()[1])
        fields = (line.partition(":") for line in lines)
        return Response(status, {name.lower(): value.strip() for name, _, value in fields})

    def read_body(self, response: Response) -> bytes:
        if "chunked" in response.headers.get("transfer-encoding", "").lower():
            body = bytearray()
            while size := int(self._until(b"\r\n").partition(b";")[0], 16):
                body += self._take(size)
                self._take(2)
                if len(body) > limits.REPLY_BYTES:
                    raise ValueError
            return bytes(body)
        if "content-length" in response.headers:
            return self._take(int(response.headers["content-length"]))
        while response.status not in (204, 304) and self._receive():
            pass
        return bytes(self.buffer)

    def close(self) -> None:
        if self.socket:
            self.socket.close()

    def _look_up(self, address: Address) -> list[Any]:
        host, port = address.host.encode(), address.port
        if address.is_loopback:
            return _socket.getaddrinfo(host, port, 0, _socket.SOCK_STREAM)
        # The resolver takes no timeout, so it gets a thread that can be left behind.
        outcome: list[Any] = []
        done = _thread.allocate_lock()

        def look_up() -> None:
            try:
                outcome.append(_socket.getaddrinfo(host, port, 0, _socket.SOCK_STREAM))
            except OSError as error:
                outcome.append(error)
            done.release()

        done.acquire()
        _thread.start_new_thread(look_up, ())
        if not done.acquire(timeout=self._remaining()):
            raise _socket.timeout
        if isinstance(outcome[0], OSError):
            raise outcome[0]
        return list(outcome[0])

    def _connect_to(self, place: Any, seconds: float) -> None:
        attempt = _socket.socket(*place[:3])
        try:
            attempt.settimeout(seconds)
            attempt.connect(place[4])
        except OSError:
            attempt.close()
            raise
        self.socket = attempt

    def _until(self, end: bytes) -> bytes:
        while (position := self.buffer.find(end)) < 0:
            if len(self.buffer) > 65536 or not self._receive():
                raise ValueError
        return self._take(position + len(end))[:position]

    def _take(self, size: int) -> bytes:
        if size < 0:
            raise ValueError
        while len(self.buffer) < size:
            if not self._receive():
                raise ValueError
        taken = bytes(self.buffer[:size])
        del self.buffer[:size]
        return taken

    def _receive(self) -> bool:
        self.socket.settimeout(self._remaining())
        chunk = self.socket.recv(65536)
        self.buffer += chunk
        if len(self.buffer) > limits.REPLY_BYTES:
            raise ValueError
        return bool(chunk)

    def _remaining(self) -> float:
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise _socket.timeout
        return seconds


def _proxy_for(address: Address) -> Address | None:
    proxy = _variable(f"{address.scheme}_proxy")
    if not proxy or address.is_loopback:
        return None
    for entry in _variable("no_proxy").lower().replace(",", " ").split():
        name = entry.removesuffix(f":{address.port}").lstrip("*.")
        if entry == "*" or address.host == name or address.host.endswith(f".{name}"):
            return None
    if "://" in proxy and not proxy.startswith("http://"):
        raise Trouble(
            f"{address.scheme.upper()}_PROXY is not an http:// proxy.",
            "unreachable",
            fix=f"Name one that is, or add {address.host} to NO_PROXY.",
        )
    return Address(f"http://{proxy.removeprefix('http://')}")


def _proxy_headers(proxy: Address) -> dict[str, str]:
    if not proxy.credentials:
        return {}
    from base64 import b64encode
    from urllib.parse import unquote_to_bytes

    encoded = b64encode(unquote_to_bytes(proxy.credentials)).decode()
    return {"Proxy-Authorization": f"Basic {encoded}"}


def _variable(name: str) -> str:
    return (os.environ.get(name) or os.environ.get(name.upper(), "")).strip()


def _explain(error: OSError, address: Address, proxy: Address | None) -> Trouble:
    if reason := getattr(error, "verify_message", None):
        return Trouble(
            f"The certificate of {address.authority} is not trusted: {reason}.",
            "unreachable",
            fix="For a private authority, run `rembric connect --ca-file FILE`.",
        )
    route = f" through the proxy {proxy.authority}" if proxy else ""
    reason = error.strerror or str(error)
    code = "connection_refused" if isinstance(error, ConnectionRefusedError) else ""
    return Trouble(f"Cannot reach {address.authority}{route}: {reason}.", "unreachable", code=code)
