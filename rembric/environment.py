"""Reads settings from the environment, and remembers each one for the generated reference."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta

from django.core.exceptions import ImproperlyConfigured

BOOLEANS = {
    **dict.fromkeys(("1", "true", "yes", "on"), True),
    **dict.fromkeys(("0", "false", "no", "off"), False),
}
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
ORIGIN = re.compile(
    r"(?P<scheme>https?)://(?P<host>[a-z0-9._-]+|\[[0-9a-f:]+\])(:(?P<port>[0-9]{1,5}))?/*"
)


@dataclass(frozen=True)
class Variable:
    name: str
    default: str
    help: str


class Environment:
    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values
        self.variables: list[Variable] = []
        self.warnings: list[str] = []

    def text(self, name: str, default: str = "", *, help: str) -> str:
        self.variables.append(Variable(name, default, help))
        return self.values.get(name, "").strip() or default

    def texts(self, name: str, *, help: str) -> list[str]:
        return [item.strip() for item in self.text(name, help=help).split(",") if item.strip()]

    def origin(self, name: str, *, help: str) -> str:
        """An address without a path, spelled as browsers spell it in `Origin`."""
        value = self.text(name, help=help)
        match = ORIGIN.fullmatch(value.lower())
        if value and not (
            match
            and int(match["port"] or 1) in range(1, 65536)
            and (match["scheme"] == "https" or match["host"] in LOOPBACK_HOSTS)
        ):
            raise ImproperlyConfigured(
                f"{name} is {value!r}. Write it as https://memory.example.com, with no path "
                "(not even /mcp). Only localhost may use http."
            )
        if not match:
            return ""
        default_port = ":443" if match["scheme"] == "https" else ":80"
        return match[0].rstrip("/").removesuffix(default_port)

    def boolean(self, name: str, default: bool, *, help: str) -> bool:
        value = self.text(name, str(default).lower(), help=help)
        if value.lower() not in BOOLEANS:
            raise ImproperlyConfigured(f"{name} is {value!r}. Set it to true or false.")
        return BOOLEANS[value.lower()]

    def choice(self, name: str, default: str, choices: Collection[str], *, help: str) -> str:
        """A word that never stops the server: an unknown one is replaced, with a warning."""
        listed = ", ".join(f"`{choice}`" for choice in choices)
        value = self.text(name, default, help=f"{help} One of {listed}.")
        if value.lower() in choices:
            return value.lower()
        self.warnings.append(f"{name} is {value!r}. Set it to one of {listed}. Using {default}.")
        return default

    def integer(self, name: str, default: int, low: int, high: int, *, help: str) -> int:
        value, number = self._number(name, default, low, high, help)
        if number is None or not low <= number <= high:
            raise ImproperlyConfigured(_out_of_range(name, value, low, high))
        return number

    def tuning(self, name: str, default: int, low: int, high: int, *, help: str) -> int:
        """A number that never stops the server: a bad one is replaced, with a warning."""
        value, number = self._number(name, default, low, high, help)
        used = default if number is None else min(max(number, low), high)
        if used != number:
            self.warnings.append(f"{_out_of_range(name, value, low, high)} Using {used}.")
        return used

    def milliseconds(
        self, name: str, default: timedelta, low: timedelta, high: timedelta, *, help: str
    ) -> timedelta:
        unit = timedelta(milliseconds=1)
        return unit * self.tuning(name, default // unit, low // unit, high // unit, help=help)

    def _number(
        self, name: str, default: int, low: int, high: int, help: str
    ) -> tuple[str, int | None]:
        value = self.text(name, str(default), help=f"{help} From {low:,} to {high:,}.")
        try:
            return value, int(value)
        except ValueError:
            return value, None


def _out_of_range(name: str, value: str, low: int, high: int) -> str:
    return f"{name} is {value!r}. Set it to a whole number from {low} to {high}."
