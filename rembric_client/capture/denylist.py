"""Files of which nothing is captured: even a scrubbed `.env` is a map of a project's secrets."""

from __future__ import annotations

import os

from rembric_client import files, git
from rembric_client.redaction import without_private_spans

# As in `.gitignore`, a pattern matches at any depth, and covers all that is below a match.
ALWAYS = (
    ".env*",
    "*.env",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.kdbx",
    "*.tfstate",
    "id_rsa*",
    "id_dsa*",
    "id_ecdsa*",
    "id_ed25519*",
    "secrets/**",
    ".ssh",
    ".aws",
    ".gnupg",
    ".kube",
    "credentials",
    ".credentials.json",
    ".git-credentials",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".rembric/**",
    ".rembric-client",
)
_PRINTERS = {"awk", "bat", "cat", "cut", "diff", "head", "jq", "less", "more", "nl", "sed", "sort"}
_PRINTERS |= {"base64", "get-content", "od", "strings", "tac", "tail", "tee", "type", "xxd", "yq"}
_SEARCHERS = {"ag", "egrep", "grep", "rg"}
_SEARCHERS |= {"grep_search", "read_many_files", "search_file_content", "search_files"}
_SEPARATORS = str.maketrans(dict.fromkeys("\"'`;|&<>()=,@:", " "))
_COMMAND_ENDS = str.maketrans("|;&", "\n\n\n")
_MOST_WORDS = 2000
_MOST_LINES = 1000
_MOST_FOLDERS = 6
_MOST_PRINTED = 50

WITHHELD = "[… left out: it shows a file that is never captured …]"


class Denylist:
    def __init__(self, directory: str, root: str, extra: list[str]) -> None:
        self.directory, self.root, self.extra = directory, root, extra
        self.patterns = [_segments(pattern) for pattern in (*ALWAYS, *extra)]

    def wherever(self, folders: list[str], command: str) -> list[Denylist]:
        """One for each folder that a call's relative paths may start from."""
        found = [self.directory, *filter(os.path.isdir, map(self._absolute, folders))]
        for part in _parts(command):
            program, _, rest = part.strip(" \t({").partition(" ")
            if program in ("cd", "pushd"):
                target = self._absolute(rest.strip(" \t\"')"), found[-1])
                found += filter(os.path.isdir, [target])
        others = list(dict.fromkeys(found))[1:][-_MOST_FOLDERS:]
        return [self, *(Denylist(folder, self.root, self.extra) for folder in others)]

    def denies_files(self, paths: list[str]) -> bool:
        return bool(self.denied_among(paths))

    def lists(self, path: str) -> bool:
        """By the patterns alone, for a file that git tracks."""
        return self._matches(self._absolute(path))

    def denies_command(self, command: str) -> bool:
        """Whether it names a listed file, or prints one that git ignores.

        Running an ignored program, such as `.venv/bin/pytest`, shows nothing of its content.
        """
        words = list(dict.fromkeys(command.translate(_SEPARATORS).split()))[:_MOST_WORDS]
        if any(self._matches(self._absolute(word)) for word in words if self._is_path(word)):
            return True
        printed: list[str] = []
        for part in _parts(command):
            words = part.translate(_SEPARATORS).split()
            if (_PRINTERS | _SEARCHERS) & {word.lower() for word in words[:3]}:
                quoted = part.replace("'", '"').split('"')[1::2]
                printed += (path for word in (*words, *quoted) for path in self._files(word))
        return self.denies_files(printed[:_MOST_PRINTED])

    def without_denied_matches(self, search: str, output: str) -> str:
        """Drops the `path:text` lines that a search found in denied files.

        Where a file is named only once, above its lines, nothing of the output is kept.
        """
        if "diff --git " in output and any(map(self._matches, _files_of_diff(output))):
            return WITHHELD
        if not _SEARCHERS & set(search.lower().translate(_SEPARATORS).split()):
            return output
        output = without_private_spans(output)  # A dropped line could be the one that opens a span.
        lines = output.split("\n")
        if self.denies_files([n for n in _headings(lines) if os.path.isfile(self._absolute(n))]):
            return WITHHELD
        if len(lines) > _MOST_LINES:  # Only the start and the end could outlast the byte cap.
            lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = ["[… lines cut …]"]
        names = dict.fromkeys(line[:500].partition(":")[0] for line in lines if ":" in line[:500])
        found = [name for name in names if os.path.isfile(self._absolute(name))]
        denied = tuple(f"{name}{mark}" for name in self.denied_among(found) for mark in ":-")
        return "\n".join(line for line in lines if not line.startswith(denied))

    def from_root(self, path: str) -> str:
        """The path from the repository's root, or "" for one outside it."""
        real, top = os.path.realpath(self._absolute(path)), os.path.join(self.root, "")
        return real[len(top) :].replace(os.sep, "/") if real.startswith(top) else ""

    def denied_among(self, paths: list[str]) -> list[str]:
        real = {path: os.path.realpath(self._absolute(path)) for path in paths}
        ignored = git.ignored(list(real.values()))
        return [
            path
            for path in paths
            if real[path] in ignored
            or self._matches(real[path])
            or self._matches(self._absolute(path))
        ]

    def _is_path(self, word: str) -> bool:
        """A bare word such as `credentials` counts only if there is such a file."""
        return "/" in word or word[0] == "." or os.path.lexists(self._absolute(word))

    def _files(self, word: str) -> list[str]:
        """Those that a word of a command stands for."""
        paths = [self._absolute(word)]
        if "*" in word[:500] and word.count("*") <= 3:
            import glob
            from itertools import islice

            pattern = glob.escape(paths[0]).replace("[*]", "*")
            paths = list(islice(glob.iglob(pattern), _MOST_PRINTED))
        return list(filter(os.path.isfile, paths))

    def _absolute(self, path: str, start: str = "") -> str:
        path = path.replace("\0", "").encode(errors="replace").decode()
        expanded = os.path.expanduser(path) if path.startswith("~/") else path
        return os.path.normpath(os.path.join(start or self.directory, expanded))

    def _matches(self, path: str) -> bool:
        if path.startswith(files.home("")):
            return True
        # A repository may well sit below a folder with a listed name.
        inside = path.removeprefix(os.path.join(self.root, ""))
        names = inside.lower().replace("\\", "/").split("/")[-40:]
        return any(
            _fits(pattern, names, start) for pattern in self.patterns for start in range(len(names))
        )


def _parts(command: str) -> list[str]:
    return command[:8192].translate(_COMMAND_ENDS).split("\n")


def _files_of_diff(output: str) -> set[str]:
    starts = (line for line in output.split("\n") if line.startswith("diff --git "))
    return {word.strip('"') for line in starts for word in line[:1000].split()[2:]}


def _headings(lines: list[str]) -> list[str]:
    """What may be a file's name on a line of its own: bare, `name:`, `File: name` or `-- name`."""
    names = (line.removeprefix("File: ").strip("-=<>: ") for line in lines if len(line) < 500)
    found = [name for name in dict.fromkeys(names) if name and ":" not in name[2:]]
    return found[:_MOST_LINES] + found[_MOST_LINES:][-_MOST_LINES:]


def _segments(pattern: str) -> list[str]:
    parts = pattern.lower().replace("\\", "/").removeprefix("~/").split("/")
    segments = [part for part in parts if part not in ("", ".")][:20]
    return [*segments[:-1], "*"] if segments[-1:] == ["**"] else segments or [""]


def _fits(pattern: list[str], names: list[str], start: int) -> bool:
    positions = {start}
    for segment in pattern:
        if segment == "**":
            positions = set(range(min(positions), len(names) + 1))
        else:
            positions = {n + 1 for n in positions if n < len(names) and _is_like(names[n], segment)}
        if not positions:
            return False
    return True


def _is_like(name: str, segment: str) -> bool:
    """The usual patterns need no regular expression, which a hook would have to compile."""
    if segment.count("*") > 1 or "?" in segment or "[" in segment:
        from fnmatch import fnmatchcase

        return fnmatchcase(name, segment)
    start, star, end = segment.partition("*")
    if not star:
        return name == segment
    return len(name) >= len(start) + len(end) and name.startswith(start) and name.endswith(end)
