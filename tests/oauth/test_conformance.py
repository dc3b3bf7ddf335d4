"""The official MCP conformance suite, in each scenario that needs none of its own fixtures."""

import http.client
import http.server
import json
import os
import re
import subprocess
import threading
from pathlib import Path

import httpx2
import pytest

from tests.oauth.helpers import consent_over_http
from tests.server import PATIENCE, free_port

pytestmark = pytest.mark.full

HOP_HEADERS = ("connection", "content-length", "transfer-encoding")
NOT_APPLICABLE = {
    # These call a fixture tool of the suite's.
    "server-stateless": {
        "sep-2575-server-rejects-undeclared-capability",
        "sep-2575-missing-capability-http-400",
    },
    # Rembric declares neither prompts nor resources.
    "caching": {
        "sep-2549-prompts-list-caching-hints",
        "sep-2549-resources-list-caching-hints",
        "sep-2549-resources-templates-list-caching-hints",
    },
    # A warning about an optional feature, which would have the server fetch strangers' URLs.
    "authorization": {"authorization-server-metadata-cimd"},
}


@pytest.fixture(scope="module")
def with_token(oauth_server):
    """The suite cannot send a token, so this proxy adds one and changes nothing else."""
    secret = oauth_server.run("token", "create", "conformance")

    class Proxy(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {k: v for k, v in self.headers.items() if k.lower() not in HOP_HEADERS}
            upstream = http.client.HTTPConnection("127.0.0.1", oauth_server.port, timeout=PATIENCE)
            upstream.request(
                self.command, self.path, body, headers | {"Authorization": f"Bearer {secret}"}
            )
            answer = upstream.getresponse()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() not in HOP_HEADERS:
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.read())
            upstream.close()

        do_GET = do_POST = do_DELETE = relay  # noqa: N815

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


def run_suite(folder, *arguments, on_line=lambda line: None):
    """Returns the checks that it made."""
    tools = Path(os.environ["REMBRIC_TEST_TOOLS"])
    suite = [
        tools / "recent-node/env/bin/node",
        tools / "conformance/node_modules/.bin/conformance",
    ]
    with subprocess.Popen(
        [*suite, *arguments, "--output-dir", folder],
        cwd=folder,
        env={"HOME": str(folder)},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            for line in process.stdout:
                print(line, end="")
                on_line(line)
        finally:
            process.kill()
    return [check for path in folder.rglob("checks.json") for check in json.loads(path.read_text())]


def faults(checks):
    assert any(check["status"] == "SUCCESS" for check in checks)
    return {check["id"] for check in checks if check["status"] in ("FAILURE", "WARNING")}


@pytest.mark.parametrize(
    ("path", "version", "scenario"),
    [
        *(
            (path, "2025-11-25", scenario)
            for path in ("/mcp", "/mcp/shop")
            for scenario in (
                "server-initialize",
                "server-session-lifecycle",
                "ping",
                "tools-list",
                "server-sse-multiple-streams",
                "dns-rebinding-protection",
            )
        ),
        *(
            ("/mcp/shop", "2026-07-28", scenario)
            for scenario in (
                "server-stateless",
                "tools-list",
                "caching",
                "http-header-validation",
                "server-sse-multiple-streams",
                "dns-rebinding-protection",
            )
        ),
    ],
)
def test_the_mcp_server(with_token, tmp_path, path, version, scenario):
    checks = run_suite(
        tmp_path,
        *("server", "--url", with_token + path, "--scenario", scenario),
        *("--spec-version", version, "--timeout", str(PATIENCE * 1000)),
    )
    assert faults(checks) == NOT_APPLICABLE.get(scenario, set())


def test_the_authorization_server(oauth_server, tmp_path):
    def consent_when_asked(line):
        if url := re.search(rf"{oauth_server.url}/authorize\?\S+", line):
            consent_over_http(oauth_server, url[0])

    metadata = {"redirect_uris": ["http://127.0.0.1/callback"]}
    client = httpx2.post(
        f"{oauth_server.url}/register", json=metadata, timeout=PATIENCE, trust_env=False
    ).json()
    checks = run_suite(
        tmp_path,
        *("authorization", "--url", f"{oauth_server.url}/", "--client-id", client["client_id"]),
        *("--resource", f"{oauth_server.url}/mcp/shop", "--port", str(free_port())),
        on_line=consent_when_asked,
    )
    assert faults(checks) == NOT_APPLICABLE.get("authorization", set())
    assert ("authorization-code-grant", "SUCCESS") in {(c["id"], c["status"]) for c in checks}
