"""Opens text however it was saved."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from memories.errors import InvalidInput
from rembric.transfer.readers.records import NeedsHint

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CHUNK = 1024**2


class TextFile:
    """Checks the whole file's encoding at once, so that no import stops halfway over it."""

    def __init__(self, path: Path, encoding: str = "") -> None:
        self.path = path
        with self._bytes() as file:
            self.encoding = _encoding_of(file.read(256)) or _known(encoding or "utf-8")
        self._check()

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """Every line ends in a line feed. Half a character at the very end becomes U+FFFD."""
        with self._bytes() as file, io.TextIOWrapper(file, self.encoding, "replace") as text:
            yield text

    def start(self, length: int) -> str:
        with self.open() as text:
            return text.read(length)

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as file, gzip.open(file) as unpacked:
                yield cast(IO[bytes], unpacked) if file.peek(2)[:2] == b"\x1f\x8b" else file
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InvalidInput("The compressed file is damaged or cut off.") from None
        except OSError as error:
            raise InvalidInput(f"The file cannot be read: {error.strerror}.") from None

    def _check(self) -> None:
        decoder, line = codecs.getincrementaldecoder(self.encoding)(), 1
        with self._bytes() as file:
            while chunk := file.read(_CHUNK):
                try:
                    line += decoder.decode(chunk).count("\n")
                except UnicodeDecodeError as error:
                    line += error.object[: error.start].count(b"\n")
                    raise NeedsHint(
                        "encoding",
                        f"Line {line:,} is not {self.encoding.upper().removesuffix('-SIG')} text.",
                        "Save the file as UTF-8, or name its encoding, as in --encoding cp1252.",
                    ) from None


def _encoding_of(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    for encoding, high_bytes in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
        if high_bytes.count(0) > len(high_bytes) / 2:
            return encoding
    return None


def _known(encoding: str) -> str:
    try:
        b"a".decode(encoding, "replace")
    except (LookupError, ValueError):
        raise InvalidInput(f"There is no encoding {encoding!r}.") from None
    return encoding
