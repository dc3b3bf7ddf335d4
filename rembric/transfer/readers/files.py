"""Opens text however it was saved."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from memories.errors import InvalidInput
from rembric.transfer.readers.records import NeedsHint

_CHUNK = 1024**2


class TextFile:
    """Checks the whole file's encoding at once, so that no import stops halfway over it."""

    def __init__(self, path: Path, encoding: str = "") -> None:
        self.path = path
        with self._bytes() as file:
            # It reads any text's first bytes. Statistical detectors misread some UTF-8.
            shown = json.detect_encoding(file.read(4))
        # One encoding is named for a whole folder, in which some files may show their own.
        self.encoding = _known(encoding) if encoding and shown == "utf-8" else shown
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
        start = self.start(256)  # UTF-16 is often valid UTF-8 too, with other letters.
        if len(re.findall("[^\0]\0", start)) > len(start) / 3:
            cause = "The file is full of NUL characters, as UTF-16 without a byte order mark is."
            raise NeedsHint("encoding", cause, "Name its encoding, as in --encoding utf-16-le.")


def _known(encoding: str) -> str:
    try:
        b"a".decode(encoding, "replace")
    except (LookupError, ValueError):
        raise InvalidInput(f"There is no encoding {encoding!r}.") from None
    return encoding
