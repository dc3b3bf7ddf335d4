"""Checks the settings of single sign-on, so that a mistake stops the start and not a sign-in."""

import re
from collections.abc import Sequence

from django.core.exceptions import ImproperlyConfigured

from rembric.environment import LOOPBACK_HOSTS

_RIGHTS = re.compile(r"(viewer|curator|administrator)(?::(\*|[\w.-]+(?:\+[\w.-]+)*))?")
_ISSUER = re.compile(
    rf"https://[^/?#]+|http://({'|'.join(map(re.escape, LOOPBACK_HOSTS))})(:\d+)?(/|$)"
)

Rights = tuple[str, list[str]]  # A role, and slugs or "*".


def read_rights(name: str, text: str) -> Rights:
    found = _RIGHTS.fullmatch(text.strip())
    if found is None:
        raise ImproperlyConfigured(
            f"{name} has {text!r}. Write a role and its projects, such as viewer:*, "
            "curator:shop+web or administrator."
        )
    return found[1], found[2].split("+") if found[2] else []


def read_groups(name: str, entries: Sequence[str]) -> list[tuple[str, Rights]]:
    pairs = [entry.rpartition("=") for entry in entries]
    if not all(group.strip() for group, _, _ in pairs):
        raise ImproperlyConfigured(f"Write {name} as ops=administrator,web-team=curator:shop+web.")
    return [(group.strip(), read_rights(name, rights)) for group, _, rights in pairs]


def check_provider(issuer: str, *, passwords: bool, **needed: object) -> None:
    if not (issuer or passwords):
        raise ImproperlyConfigured("REMBRIC_PASSWORDS=false needs REMBRIC_OIDC_ISSUER.")
    if issuer and not _ISSUER.match(issuer):
        raise ImproperlyConfigured(
            "REMBRIC_OIDC_ISSUER must be https. Only localhost may use http."
        )
    if issuer and (missing := [name for name, value in needed.items() if not value]):
        raise ImproperlyConfigured(f"Single sign-on also needs {', '.join(missing)}.")
