"""Each list page of the dashboard and of admin, at 100,000 memories against 1,000."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from benchmarks.harness.options import Options
from benchmarks.harness.report import Table, progress
from benchmarks.harness.server import serving
from benchmarks.harness.timing import time_in_turns

SMALL = 1_000
AT_MOST = 3
SHARES = {"large": 0.7, "medium": 0.2, "small": 0.1}
NARROWED = [
    "/dashboard/health",
    "/dashboard/inbox?kind=overdue",
    "/dashboard/memories?project=large",
    "/dashboard/memories?status=archived",
    "/dashboard/memories?status=all",
    "/dashboard/memories?review=needs_review",
    "/dashboard/memories?q=namenode+fails+to+start",
    "/dashboard/memories?q=namen",
    "/dashboard/why?q=namenode+fails+to+start",
    "/dashboard/sessions?q=namenode",
    "/dashboard/judgments?status=pending",
    "/dashboard/entities?kind=path",
    "/admin/memories/memory/?q=namenode+fails+to+start",
    "/admin/memories/memory/?review=needs_review",
    "/admin/memories/memory/?tag=unused",
    "/admin/memories/memory/?agent=nobody",
]


class Browser:
    """Signed in with the admin token."""

    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self.opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        [csrf] = re.findall(
            r'name="csrfmiddlewaretoken" value="(\w+)"', self.get("/dashboard/login")
        )
        self.get("/dashboard/login", urlencode({"token": token, "csrfmiddlewaretoken": csrf}))

    def get(self, path: str, form: str = "") -> str:
        with self.opener.open(self.url + path, form.encode() or None, timeout=120) as response:
            if not form and response.url != self.url + path:
                raise RuntimeError(f"{path} led to {response.url}.")
            return str(response.read().decode())

    def menu(self, path: str) -> list[str]:
        """The pages in the sidebar, so that a new one is measured without being listed here."""
        sidebar = self.get(path).partition("<nav")[2].partition("</nav>")[0]
        return re.findall(rf'href="({path}[^"]*)"', sidebar)


@contextmanager
def _install(options: Options, size: int) -> Iterator[Browser]:
    projects = {slug: round(size * share) for slug, share in SHARES.items()}
    with serving(options, projects, REMBRIC_BACKUP_DAYS=0) as rembric:
        rembric.server.python("from benchmarks.harness.history import add_history; add_history()")
        yield Browser(rembric.server.url, rembric.server.admin_token)


def run(options: Options) -> list[Table]:
    size, repeats = options.size(100_000, quick=3_000), options.size(25, quick=8)
    table = Table(f"Pages at {size:,} memories, against {SMALL:,}")
    with _install(options, SMALL) as small, _install(options, size) as large:
        progress("timing the pages")
        for path in [*small.menu("/dashboard/"), *small.menu("/admin/"), *NARROWED]:
            times = time_in_turns({"small": small.get, "large": large.get}, [path] * repeats)
            table.ratio(f"`{path}`", times["large"].median, times["small"].median, at_most=AT_MOST)
    return [table]
