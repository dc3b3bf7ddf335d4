"""The wheel, in a clean environment that cannot see the checkout."""

import io
import re
import subprocess
import sys
import zipfile
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from tests.rembric.server.calls import finds, save
from tests.server import CHECKOUT, PATIENCE, Server

pytestmark = pytest.mark.full


def install_wheel(folder):
    """Returns the installed command."""
    pip = [folder / "venv/bin/pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT], check=True)
    [wheel] = folder.glob("*.whl")
    pinned = ["--constraint", CHECKOUT / "constraints.txt"]
    subprocess.run([*pip, "install", "--no-compile", *pinned, wheel], cwd=folder, check=True)
    return folder / "venv/bin/rembric"


def check_everything_is_served(server):
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))

    def fetch(path, form=None):
        with browser.open(server.url + path, form and urlencode(form).encode(), PATIENCE) as reply:
            return reply.read()

    assert finds(server, "wheel", save(server, "Installed from a wheel"))

    login = fetch("/dashboard/login").decode()
    csrf = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', login)[1]
    fetch("/dashboard/login", {"csrfmiddlewaretoken": csrf, "token": server.admin_token})
    for path in ("/dashboard/memories", "/admin/memories/memory/"):
        page = fetch(path).decode()
        assert "Installed from a wheel" in page
        assets = set(re.findall(r'"(/static/[^"#]+)', page))
        assert assets
        assert all(map(fetch, assets))

    compile(fetch("/client/install.py"), "install.py", "exec")
    client = zipfile.ZipFile(io.BytesIO(fetch("/client/rembric-client.zip")))
    sources = (CHECKOUT / "rembric_client").rglob("*.py")
    assert {str(path.relative_to(CHECKOUT)) for path in sources} <= set(client.namelist())


def test_the_wheel_serves_mcp_pages_static_files_and_the_client(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.server.COMMAND", [install_wheel(tmp_path)])
    server = Server(fresh=True)
    del server.env["PYTHONPATH"]

    with server:
        check_everything_is_served(server)
