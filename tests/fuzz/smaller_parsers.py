"""Parsers that share a target. A NUL divides the input of those that take two texts."""

import io
import json
import socket
import time
from contextlib import suppress

import yaml

from memories.errors import Refusal
from memories.lib import globs
from memories.repositories.identity import reduce_remote
from memories.search import passages
from memories.search.analysis import count_terms
from memories.search.excerpts import excerpt
from rembric.transfer import dates
from rembric_client import transport
from rembric_client.agents_md import section
from rembric_client.backfill import commits
from rembric_client.hosts.codex import memories as codex_memories
from rembric_client.hosts.hermes import selection
from rembric_client.text import one_line
from sessions_app.distillation.answers import read_answer
from sessions_app.distillation.prompt import CLOSING
from sessions_app.extraction import commands, errors, prose
from sessions_app.extraction.episodes import Episode, Step
from sessions_app.extraction.lessons import find_lessons
from sessions_app.history.excerpts import plain
from sessions_app.prompts.authorship import Origin, authorship_of


def prompt_and_reply(text):
    prompt, _, reply = text.partition("\0")
    authored = authorship_of(prompt)
    assert authored.origin != Origin.PERSON or authored.text in prompt
    lessons = find_lessons([Episode(prompt=prompt, steps=[], reply=reply)])
    assert authored.is_typed or not any(lesson.is_rule for lesson in lessons)
    assert all(lesson.content == one_line(lesson.content) != "" for lesson in lessons)
    assert len(prose.opening_of(prompt, 80)) <= 80


def shell_call(text):
    line, _, output = text.partition("\0")
    step = Step(category="shell", command=line, output=output)
    assert not (commands.has_failed(step) and commands.has_passed(step))
    assert all(path in line for path in commands.files_written(step))
    for command in commands.commands_of(line):
        assert all(word in line for word in command.written)
        commands.is_check(command)
    error = errors.error_of(output) or errors.line_meant(output)
    assert error == one_line(error)
    assert len(error) <= 2 * errors.LONGEST_LINE + 1
    assert errors.fits(error, errors.pattern_of([error])) or not errors.pattern_of([error])
    assert errors.are_same(error, error)


def distillers_answer(text):
    with suppress(Refusal):
        assert isinstance(read_answer(text)["memories"], list)
    answer = {"memories": [{"content": "It is 8080."}]}
    assert read_answer(f"{text}{CLOSING}{json.dumps(answer)}") == answer


def passages_and_excerpts(text):
    query, _, text = text.partition("\0")
    cut = passages.split(text)
    assert "".join("".join(cut).split()) == "".join(text.split())
    assert all(passage and passage in text for passage in cut)
    quoted = excerpt(text, dict.fromkeys(count_terms(query)[0], 1.0), 120)
    assert len(quoted) <= 120
    assert quoted.strip("…") in text
    assert "\n" not in plain(text)


def path_patterns(text):
    listed, _, path = text.partition("\0")
    try:
        patterns = globs.clean_patterns(globs.split_patterns(listed))
    except Refusal:
        return
    assert globs.clean_patterns(patterns) == patterns
    globs.fits_any(patterns, [path])
    assert globs.fits_any([*patterns, "**"], [path])
    assert not globs.fits_any([*patterns, "!**"], [path])


def date(text):
    for order in ("", "day-first", "month-first"):
        try:
            moment = dates.parse("date", text, order)
        except Refusal:
            continue
        assert dates.parse("date", moment.isoformat()) == moment


def remote(text):
    reduced = reduce_remote(text.replace(" ", ""))
    assert reduced is None or reduce_remote(reduced) in (reduced, None)
    assert "s3cr3t" not in (reduce_remote(f"https://me:s3cr3t@{text.replace('s3cr3t', '')}") or "")


def http_reply(text):
    """The same reply is read, whether it comes at once or its start has come before."""

    def read(arrived, rest):
        wire = transport._Wire(time.monotonic() + 5)
        wire.socket, server = socket.socketpair()
        wire.buffer += arrived
        with wire.socket, server, suppress(ValueError, IndexError):
            server.sendall(rest)
            server.shutdown(socket.SHUT_WR)
            response = wire.read_head()
            return response.status, response.headers, wire.read_body(response)

    data = text.encode()
    reply = read(b"", data)
    if reply and reply[0] not in (204, 304):
        assert read(data[: len(data) // 2], data[len(data) // 2 :]) == reply
        _, headers, body = reply
        if "content-length" in headers and "transfer-encoding" not in headers:
            assert len(body) == int(headers["content-length"])


def commit_log(text):
    """A commit may say anything but NUL, and none of it may be taken for another commit."""
    subject, body, *paths = [*text.split("\0"), ""]
    about = ["9fceb02", "Name", "name@example.com", "1", subject, body]
    paths = list(filter(None, paths))[:3]
    log = "\0".join(["", *about, *(f"\n{path}" for path in paths[:1]), *paths[1:], ""])
    read = commits._records(commits._fields(io.BytesIO(2 * log.encode())))
    assert list(read) == 2 * [(about, paths)]


def codex_memory_file(text):
    assert all(folder.startswith("/") for folder in codex_memories._folders(text))


def agents_md(text):
    text, _, block = text.partition("\0")
    block = one_line(block).replace("<!--", "")
    written = section.put(text, block)
    assert section.put(written, block).splitlines() == written.splitlines()
    assert section.remove(written).split() == section.remove(text).split()


def hermes_settings(text):
    """PyYAML judges the edit, on the settings as Hermes itself would write them."""
    try:
        written = yaml.safe_dump(yaml.load(text, yaml.BaseLoader) | {}, sort_keys=False)
    except (yaml.YAMLError, ValueError, OverflowError, TypeError, RecursionError):
        return
    edit = selection.Selection(path=None)
    with suppress(ValueError):
        edit.undo(edit.apply(text))
    try:
        changed = edit.apply(written)
    except ValueError:
        return
    before = yaml.load(written, yaml.BaseLoader)
    memory = before.get("memory", {}) | {"provider": selection.NAME}
    assert yaml.load(changed, yaml.BaseLoader) == before | {"memory": memory}
    assert changed == written or edit.undo(changed) == written
