"""The admin token, which REMBRIC_ADMIN_TOKEN sets or the first start generates."""

import itertools
import logging

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from memories.access import Actor, system_actor
from memories.errors import Conflict
from memories.transactions import writing
from oauth import tokens
from oauth.models import Token
from rembric.storage import data_folder, installation

logger = logging.getLogger(__name__)

SHORTEST = 16
STARTUP = system_actor("server start")


def ensure() -> str:
    """Returns where the operator finds the token, and never the token itself."""
    with installation.setup_lock():
        token = Token.objects.filter(is_admin_token=True).first()
        secret = settings.ADMIN_TOKEN or data_folder.read_secret(settings.ADMIN_TOKEN_FILE)
        if token is None:
            token = _install(secret or _generate())
            secret = secret or data_folder.read_secret(settings.ADMIN_TOKEN_FILE)
        elif settings.ADMIN_TOKEN and token.digest != tokens.digest_of(secret):
            token = _install(secret, replacing=token)
            settings.ADMIN_TOKEN_FILE.unlink(missing_ok=True)

    if token.state != "active":
        return f"{token.state}; set a new REMBRIC_ADMIN_TOKEN to have one again"
    if settings.ADMIN_TOKEN:
        return "set by REMBRIC_ADMIN_TOKEN"
    if token.digest == tokens.digest_of(secret):
        return f"in {settings.ADMIN_TOKEN_FILE}"
    return f"unchanged; `rembric token rotate {token.name}` makes a new one"


def rotate(actor: Actor, token: Token) -> str:
    if settings.ADMIN_TOKEN:
        raise Conflict("REMBRIC_ADMIN_TOKEN sets this token. Change it and restart the server.")
    secret = tokens.rotate_token(actor, token).secret
    try:
        data_folder.write_private(settings.ADMIN_TOKEN_FILE, secret)
    except ImproperlyConfigured as error:  # The caller's copy is now the only one.
        logger.warning("%s Keep the new secret: the file does not have it.", error)
    return secret


def _generate() -> str:
    # The file comes first: a start that dies after it leaves a secret for the next one to use.
    secret = tokens.new_secret()
    data_folder.write_private(settings.ADMIN_TOKEN_FILE, secret)
    return secret


def _install(secret: str, replacing: Token | None = None) -> Token:
    source = "REMBRIC_ADMIN_TOKEN" if settings.ADMIN_TOKEN else settings.ADMIN_TOKEN_FILE
    if len(secret) < SHORTEST or not (secret.isascii() and secret.isprintable()):
        raise ImproperlyConfigured(
            f"{source} needs {SHORTEST} or more ASCII characters. "
            "Choose another, or remove it to have one generated."
        )
    if Token.objects.filter(digest=tokens.digest_of(secret)).exists():
        raise ImproperlyConfigured(f"{source} is the secret of another token. Choose a new one.")
    with writing():
        if replacing is not None and replacing.state == "active":
            return tokens.rotate_token(STARTUP, replacing, secret).token
        Token.objects.filter(is_admin_token=True).update(is_admin_token=False)
        owner = installation.first_administrator()
        token = tokens.create_token(STARTUP, owner, _free_name(), projects=None).token
        token.is_admin_token, token.digest = True, tokens.digest_of(secret)
        token.save(update_fields=["is_admin_token", "digest"])
        return token


def _free_name() -> str:
    names = itertools.chain(["admin"], (f"admin-{n}" for n in itertools.count(2)))
    return next(name for name in names if not Token.objects.filter(name=name).exists())
