import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

from tests.api import SESSION_ID
from tests.server import Server

# A wrong method is a 404 by design, and a schema cannot say "not blank" or "fits once merged".
CONFIGURATION = f"""
seed = 1
workers = 1
[generation]
max-examples = 25
database = "none"
[checks]
unsupported_method.enabled = false
positive_data_acceptance.enabled = false
[phases.stateful]
enabled = false
[parameters]
slug = "default"
session_id = "{SESSION_ID}"
# These need no body, and take one that is not JSON for none.
[[operations]]
include-operation-id = ["sessions_end", "sessions_resume", "distillations"]
checks.negative_data_rejection.enabled = false
"""


def test_the_schema_is_valid_and_states_the_rules(plugin):
    GENERATOR_STATS.reset()
    schema = plugin.client.get("/api/openapi.json").json()

    validate_schema(schema)
    assert not GENERATOR_STATS
    start = schema["paths"]["/api/{slug}/sessions"]["post"]
    assert start["security"] == [{"bearer": []}]
    body = schema["components"]["schemas"]["StartSessionRequest"]
    assert body["required"] == ["id"]
    assert body["properties"]["id"]["pattern"] == "^[A-Za-z0-9_-]{8,128}$"
    health = schema["paths"]["/healthz"]["get"]["responses"]["200"]["content"]["application/json"]
    assert set(plugin.client.get("/healthz").json()) == set(health["schema"]["required"])
    assert "Refusal" in schema["components"]["schemas"]


@pytest.mark.full
def test_generated_requests_get_the_replies_that_the_schema_describes(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    # Its own server, because the checks of authentication would lock other tests out.
    with Server(AUTH_LOCKOUT_MAX_FAILURES=10_000) as server:
        bearer = f"Bearer {server.admin_token}"
        start = Request(
            f"{server.url}/api/default/sessions",
            f'{{"id":"{SESSION_ID}"}}'.encode(),
            {"Authorization": bearer},
        )
        urlopen(start).close()
        command = [Path(sys.executable).with_name("schemathesis"), "run", "--no-color"]
        run = subprocess.run(
            [*command, f"{server.url}/api/openapi.json", "--header", f"Authorization:{bearer}"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert run.returncode == 0, run.stdout + run.stderr
        assert "Traceback" not in server.log
        summarised = server.python(
            "from sessions_app.models import Session\n"
            "print(Session.objects.exclude(summary=None).count())"
        )
    assert int(summarised) > 0, "No request got past the checks."
