"""Tokens from the TypeScript Rembric, which kept a salted scrypt hash of each.

Such a secret names no row, so it is tried against each hash. Its first use gives it a digest.
"""

import hashlib
import hmac
import re

from memories.transactions import write_unless_busy
from oauth.models import Token
from oauth.tokens import digest_of

HASH = re.compile(r"s1\$([0-9a-f]{32})\$([0-9a-f]{128})")


def matches(secret: str, salted_hash: str) -> bool:
    parts = HASH.fullmatch(salted_hash)
    if parts is None:
        return False
    salt, key = map(bytes.fromhex, parts.groups())
    tried = hashlib.scrypt(secret.encode(errors="replace"), salt=salt, n=16384, r=8, p=1, dklen=64)
    return hmac.compare_digest(tried, key)


def recognise(secret: str) -> str | None:
    """The stand-in digest of the token that has this secret. The real one may have replaced it."""
    unused = Token.objects.filter(revoked_at=None).exclude(imported_hash="")
    hashes = unused.order_by("-created_at").values_list("digest", "imported_hash")
    stand_in = next((digest for digest, salted in hashes if matches(secret, salted)), None)
    if stand_in:
        token = unused.filter(digest=stand_in)
        write_unless_busy(lambda: token.update(digest=digest_of(secret), imported_hash=""))
    return stand_in
