"""Which project a folder belongs to. Hooks, the bridge and the command line all ask here."""

from __future__ import annotations

import os
import re
import time

from rembric_client import files, git, settings
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_text
from rembric_client.server import PATIENCE, Connection

FINGERPRINT_HEADER = "X-Rembric-Repo-Fingerprint"
SLUG_RULE = "Use up to 64 lowercase letters, digits and hyphens, with no hyphen at either end."


class Place:
    """A working directory, with its checkout and its `.rembric`, each "" when it has none."""

    def __init__(self, directory: str, chosen: str | None = None) -> None:
        self.chosen = os.environ.get("REMBRIC_PROJECT_SLUG", "") if chosen is None else chosen
        self.directory = os.path.realpath(directory)
        self.belong_to(git.find_root(self.directory))

    def belong_to(self, root: str) -> None:
        self.root = root
        self.main = git.main_checkout(root) if root else self.directory
        self.superproject = git.superproject(root)
        self._own_file = self._find_file()
        # A superproject's limits on capture hold in its submodules, whatever their project.
        self.file: str = self._own_file or (self.superproject and Place(self.superproject).file)

    @property
    def written_slug(self) -> str:
        return settings.read_file(self.file).get("PROJECT_SLUG", "") if self._own_file else ""

    @property
    def is_nested(self) -> bool:
        """A `.rembric` below the root speaks for its own folder, not for the whole repository."""
        return bool(self.written_slug) and os.path.dirname(self.file) not in (self.root, self.main)

    @property
    def file_key(self) -> str:
        """Names the `.rembric` alike in every worktree."""
        return self.main + self.file.removeprefix(self.root or self.main).removeprefix(self.main)

    def _find_file(self) -> str:
        folders = [self.directory]
        while folders[-1] not in (self.root, parent := os.path.dirname(folders[-1])):
            folders.append(parent)
        paths = (os.path.join(folder, settings.FILE_NAME) for folder in (*folders, self.main))
        return next(filter(os.path.isfile, paths), "")


def resolve(place: Place, stored: Json, connection: Connection, seconds: float = PATIENCE) -> str:
    """The project's slug. `Trouble` says why there is none, or that it cannot be known yet.

    A submodule with no project of its own becomes a folder of its superproject, in `place` too.
    """
    deadline = time.monotonic() + seconds
    written = place.written_slug
    if written:
        require_slug(written, place.file)
        is_accepted = stored["accepted"].get(place.file_key) == written
        is_users = is_accepted or git.is_untracked(place.file, max(seconds / 2, 0.5))
        if is_users is None:
            raise Trouble(f"git is slow to say whether it tracks {place.file}.", "not_responding")
        if is_users:
            return written
    bound = _bound(place, connection, deadline) if written else None
    if bound and bound["slug"] == written:
        return written
    if chosen := place.chosen.strip():
        return require_slug(chosen, "REMBRIC_PROJECT_SLUG")
    if chosen := chosen_here(place, stored):
        return chosen
    bound = bound or _bound(place, connection, deadline)
    if bound["slug"]:
        return as_text(bound["slug"])
    if not bound["fingerprint"] and (slug := _of_token(place, connection, deadline)):
        return slug
    if written:
        raise Trouble(
            f"{place.file} came with the repository and names the project {written!r}.",
            "no_project",
            fix="Run `rembric init` to accept it.",
        )
    if place.superproject:
        place.belong_to(place.superproject)
        return resolve(place, stored, connection, deadline - time.monotonic())
    if trouble := bound_elsewhere(bound):
        raise trouble
    if stored.get("autoProjects") and bound.get("reason") == "not_bound":
        return _create_for(place, connection, bound["fingerprint"], deadline)
    raise Trouble(f"{place.root or place.directory} has no project.", "no_project")


def bound_elsewhere(bound: Json) -> Trouble | None:
    """Says so if the server knows the repository, so that nobody makes it a second project."""
    if bound.get("reason") == "out_of_reach":
        return Trouble(
            "This repository belongs to a project beyond your reach.",
            "no_project",
            fix="Ask an administrator to add you to it, or use a token that reaches it.",
        )
    if not bound["slug"] and (known := bound.get("knownAs")):
        return Trouble(
            f"The project {known} has this repository's history, under other remotes.",
            "no_project",
            fix=f"If it has moved, run `rembric init {known}`. If it is a fork, give a new name.",
        )
    return None


def require_slug(slug: str, source: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,62}[a-z0-9])?", slug):
        raise Trouble(f"{slug[:80]!r}, in {source}, is not a slug.", "no_project", fix=SLUG_RULE)
    return slug


def suggest_slug(place: Place) -> str:
    import unicodedata

    name = unicodedata.normalize("NFKD", os.path.basename(place.main).removesuffix(".git"))
    words = re.findall("[a-z0-9]+", name.encode("ascii", "ignore").decode().lower())
    return "-".join(words)[:56].rstrip("-") or "project"


def binding(place: Place, connection: Connection, seconds: float = PATIENCE) -> Json:
    """Asks the server. The answer has the `fingerprint`, and a `slug` or a `reason` for none."""
    deadline = time.monotonic() + seconds
    fingerprint = git.fingerprint(place.root, seconds / 2) if place.root else ""
    if fingerprint == "":
        return {"slug": "", "fingerprint": "", "reason": "no_fingerprint"}
    memo = files.home("bindings", files.key_for(connection.url, place.main))
    known = files.read_record(memo)
    try:
        if not (fingerprint := fingerprint or known.get("fingerprint")):
            raise Trouble("git is slow to find the first commit.", "not_responding")
        question = {
            "fingerprint": fingerprint,
            "remotes": git.remotes(place.root),
            "rootName": os.path.basename(place.main)[:255].replace("\\", "-") or None,
        }
        reply = connection.post("/api/repositories/resolve", question, deadline - time.monotonic())
    except Trouble as trouble:
        remembered = known.get("slug") and known.get("fingerprint") == fingerprint
        if remembered and trouble.state != "no_project":
            return known
        raise
    slug, known_as = as_text(reply.get("slug")), as_text(reply.get("knownAs"))
    if known_as and (known.get("slug"), known.get("fingerprint")) == (known_as, fingerprint):
        slug = known_as  # This very checkout had that project before its remote was changed.
    reason = reply.get("reason")
    answer = {"slug": slug, "fingerprint": fingerprint, "reason": reason, "knownAs": known_as}
    try:
        files.write_record(memo, answer)
    except OSError:
        return answer  # The memo only serves an outage, or a change of remote.
    return answer


def _bound(place: Place, connection: Connection, deadline: float) -> Json:
    return binding(place, connection, deadline - time.monotonic())


def _of_token(place: Place, connection: Connection, deadline: float) -> str:
    """An unattended token's only project, for CI's shallow clones and containers without git."""
    if not (os.environ.get("REMBRIC_API_TOKEN") or (place.root and git.is_shallow(place.root))):
        return ""
    question: Json = {"fingerprint": None, "remotes": []}
    reply = connection.post("/api/repositories/resolve", question, deadline - time.monotonic())
    return as_text(reply.get("slug"))


def chosen_here(place: Place, stored: Json) -> str:
    """What `init` chose for a checkout, or for a plain folder and all below it."""
    folder = place.main
    while not (slug := as_text(stored["directories"].get(folder))) and not place.root:
        if folder == (folder := os.path.dirname(folder)):
            break
    return slug


def _create_for(place: Place, connection: Connection, fingerprint: str, deadline: float) -> str:
    """A name that is taken belongs to another repository, so this one gets a longer name."""
    name, cause = suggest_slug(place), ""
    for slug in (name, f"{name}-{fingerprint[:7]}"):
        try:
            connection.call_tool(
                "",
                "project.create",
                {"slug": slug, "bindRepository": True},
                {FINGERPRINT_HEADER: fingerprint},
                deadline - time.monotonic(),
            )
        except Trouble as trouble:
            if trouble.state != "refused":
                raise
            cause = trouble.cause
        # Another agent may have made it in the same moment.
        if created := as_text(_bound(place, connection, deadline)["slug"]):
            return created
    raise Trouble(f"No project could be made for {place.root}. {cause}", "no_project")
