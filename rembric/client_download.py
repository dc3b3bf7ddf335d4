"""Serves the client that belongs to this server. It holds no secret, so it needs no token."""

import base64
import functools

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from rembric_client.setup import releases

INSTALLER = '''\
"""Installs the Rembric client and runs `rembric connect`, to which its arguments go."""
import base64, io, sys, tempfile, zipfile

if sys.version_info < (3, 9):
    sys.exit("The Rembric client needs Python 3.9 or later.")

SERVER = {server!a}
CLIENT = {client!a}

with tempfile.TemporaryDirectory() as folder:
    zipfile.ZipFile(io.BytesIO(base64.b64decode(CLIENT))).extractall(folder)
    sys.path.insert(0, folder)
    from rembric_client.cli import main

    sys.exit(main(["connect", "--server", SERVER] + sys.argv[1:]))
'''

_bundle = functools.cache(releases.bundle)


@require_safe
@never_cache
def archive(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_bundle(), content_type="application/zip")


@require_safe
@never_cache
def installer(request: HttpRequest) -> HttpResponse:
    client = base64.b64encode(_bundle()).decode()
    script = INSTALLER.format(server=server_address(request), client=client)
    return HttpResponse(script, content_type="text/plain; charset=utf-8")


def install_command(request: HttpRequest) -> str:
    """The one line that connects another machine. It keeps standard input free for questions."""
    url = f"{server_address(request)}/client/install.py"
    return f'python3 -I -c "import urllib.request as u; exec(u.urlopen({url!a}).read())"'


def server_address(request: HttpRequest) -> str:
    return (settings.PUBLIC_URL or request.build_absolute_uri("/")).rstrip("/")
