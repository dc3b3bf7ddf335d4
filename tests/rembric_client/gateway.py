"""Stands between the client and the real server, and fails in the ways that networks do."""

import contextlib
import json
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CANNED = {
    "html": (200, b"<html>Sign in to the hotel's network</html>"),
    "bad gateway": (502, b"<html>Bad gateway</html>"),
    "refusing": (401, b'{"ok":false,"code":"token_revoked","message":"Revoked."}'),
    "other json": (200, b'{"status":"fine"}'),
}
FAILURES = ("down", "hanging", "dribbling", *CANNED)


class Gateway:
    """`mode` is `working`, one of `FAILURES`, or `forgetful`, which loses the server's reply."""

    def __init__(self, target, tls=None):
        self.target, self.tls, self.port = target, tls, 0
        self.mode, self.listener, self.requests = "working", None, []
        self.rewrite = lambda body: body
        self.largest_body = None

    def __enter__(self):
        self.set("working")
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"
        return self

    def __exit__(self, *error):
        self.set("down")

    def set(self, mode):
        self.mode = mode
        if mode == "down" and self.listener:
            self.listener.shutdown()
            self.listener.server_close()
            self.listener = None
        elif mode != "down" and not self.listener:
            self.listener = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
            self.listener.gateway, self.port = self, self.listener.server_port
            if self.tls:
                self.listener.socket = self.tls.wrap_socket(self.listener.socket, server_side=True)
            threading.Thread(target=self.listener.serve_forever, args=[0.01], daemon=True).start()

    def bodies(self, route):
        return [json.loads(body) for path, _, body in self.requests if path.endswith(route)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        gateway = self.server.gateway
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        gateway.requests.append((self.path, self.headers, body))
        with contextlib.suppress(OSError):
            if gateway.mode in CANNED:
                self._reply(*CANNED[gateway.mode])
            elif gateway.mode in ("hanging", "dribbling"):
                self._stall(gateway, gateway.mode)
            elif gateway.largest_body and len(body) > gateway.largest_body:
                self._reply(413, b"<html>Too large</html>")
            else:
                self._relay(gateway, body)

    def do_GET(self):
        self.do_POST()

    def _relay(self, gateway, body):
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        with contextlib.closing(HTTPConnection("127.0.0.1", gateway.target)) as connection:
            connection.request(self.command, self.path, body, headers)
            response = connection.getresponse()
            reply = gateway.rewrite(response.read())
        if gateway.mode != "forgetful":
            self._reply(response.status, reply)

    def _stall(self, gateway, mode):
        while gateway.mode == mode:
            if mode == "dribbling":
                self.wfile.write(b"H")
            threading.Event().wait(0.1)

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in (*filter(None, (body[:7], body[7:])), b""):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def log_message(self, *arguments):
        pass
