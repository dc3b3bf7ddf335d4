"""The settings that an operator chooses, read from the environment. See `rembric.settings`."""

import os
from datetime import timedelta
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from rembric.caches import describe_cache
from rembric.databases import describe_database
from rembric.environment import Environment
from rembric.logs import FORMATS, LEVELS, describe_logging
from rembric.single_sign_on import check_provider, read_groups, read_rights

env = Environment(os.environ)

# Server

HOST = env.text("REMBRIC_HOST", "127.0.0.1", help="The address to listen on.")
PORT = env.integer("REMBRIC_PORT", 8787, 1, 65535, help="The port to listen on.")
THREADS = env.tuning("REMBRIC_THREADS", 8, 2, 20, help="Requests that one process serves at once.")
DATA_DIR = (
    Path(env.text("REMBRIC_DATA_DIR", "~/.rembric", help="The folder for the database and keys."))
    .expanduser()
    .absolute()
)
DATABASES = {
    "default": describe_database(
        env.text("REMBRIC_DATABASE_URL", help="A PostgreSQL address. Unset, SQLite is used."),
        DATA_DIR,
    )
}
BROKER_URL = env.text(
    "REMBRIC_BROKER_URL",
    help="A Redis address, for background work and the shared cache. Unset, neither needs one.",
)
if BROKER_URL and not BROKER_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured(
        "REMBRIC_BROKER_URL is not a Redis address. Write it as redis://host:6379/0, or unset it."
    )
# The cache is shared by every worker and outlives a restart, but any entry may vanish. It is for
# counters, throttles and ids, each with a timeout. Never put users' text or a secret in it,
# since erasure does not reach it, nor anything whose loss would give a wrong answer.
CACHES = {
    "default": describe_cache(BROKER_URL, DATA_DIR),
    # Apart, so that a flood of forms cannot crowd a lockout out of the files.
    "forms": describe_cache(BROKER_URL, DATA_DIR / "cache" / "forms"),
}
SECRET_KEY_FILE = DATA_DIR / "secret-key"
SECRET_KEY = env.text(
    "REMBRIC_SESSION_SECRET",
    help="The key that signs cookies. Unset, one is generated into the data folder.",
)
ADMIN_TOKEN = env.text(
    "REMBRIC_ADMIN_TOKEN",
    help="The admin token, 16 characters or more. Unset, one is generated into the data folder.",
)
ADMIN_TOKEN_FILE = DATA_DIR / "admin-token"
LOG_FORMAT = env.choice(
    "REMBRIC_LOG_FORMAT",
    "text",
    FORMATS,
    help="How log lines look. JSON logs each request too.",
)
LOGGING = describe_logging(
    env.choice("LOG_LEVEL", "info", LEVELS, help="How much is logged, on standard error."),
    LOG_FORMAT,
)
MAX_BODY_BYTES = env.integer(
    "MAX_BODY_BYTES", 4 * 1024**2, 1024, 1024**3, help="The largest request body."
)

# Backups

BACKUP_DIR = (
    DATA_DIR
    / Path(
        env.text(
            "REMBRIC_BACKUP_DIR",
            "backups",
            help="The folder for backups. A relative path starts from the data folder.",
        )
    ).expanduser()
)
BACKUP_DAYS = env.integer(
    "REMBRIC_BACKUP_DAYS", 7, 0, 3650, help="The daily backups that are kept; 0 takes none."
)
BACKUP_BEFORE_UPGRADE = env.boolean(
    "REMBRIC_BACKUP_BEFORE_UPGRADE", True, help="Backs the database up before any migration."
)

# Who may call

PUBLIC_URL = env.origin(
    "REMBRIC_PUBLIC_URL", help="The address that clients use, without `/mcp`. Turns OAuth on."
)
TRUSTED_PROXY_HOPS = env.integer(
    "REMBRIC_TRUSTED_PROXY_HOPS",
    0,
    0,
    10,
    help="The proxies in front of the server, each of which appends to `X-Forwarded-For`.",
)
MCP_ALLOWED_HOSTS = env.texts(
    "REMBRIC_MCP_ALLOWED_HOSTS",
    help="`Host` values that `/mcp` accepts, separated by commas, port included. "
    "Unset, a server on loopback accepts loopback names and its public address; "
    "any other server accepts every name.",
)
MCP_ALLOWED_ORIGINS = env.texts(
    "REMBRIC_MCP_ALLOWED_ORIGINS",
    help="`Origin` values that `/mcp` accepts, separated by commas. "
    "Unset, it accepts loopback origins and its public address.",
)
AUTH_LOCKOUT_MAX_FAILURES = env.tuning(
    "AUTH_LOCKOUT_MAX_FAILURES", 10, 1, 10_000, help="The failed attempts that lock an address out."
)
AUTH_LOCKOUT_WINDOW = env.milliseconds(
    "AUTH_LOCKOUT_WINDOW_MS",
    timedelta(minutes=1),
    timedelta(seconds=1),
    timedelta(hours=1),
    help="The time over which failed attempts add up.",
)
AUTH_LOCKOUT = env.milliseconds(
    "AUTH_LOCKOUT_MS",
    timedelta(minutes=1),
    timedelta(seconds=1),
    timedelta(hours=24),
    help="How long a lockout lasts.",
)
RATE_LIMIT_ENABLED = env.boolean(
    "RATE_LIMIT_ENABLED", False, help="Limits how often each token may call."
)
RATE_LIMIT_RPS = env.integer(
    "RATE_LIMIT_RPS", 10, 1, 10_000, help="The requests that a token may make each second."
)
RATE_LIMIT_BURST = env.integer(
    "RATE_LIMIT_BURST", 30, 1, 10_000, help="The requests that a token may make at once."
)
OAUTH_ACCESS_TTL = env.tuning(
    "REMBRIC_OAUTH_ACCESS_TTL", 3600, 60, 86_400, help="The seconds that an access token lasts."
)
OAUTH_REFRESH_TTL = env.tuning(
    "REMBRIC_OAUTH_REFRESH_TTL",
    30 * 86_400,
    3600,
    365 * 86_400,
    help="The seconds that a grant lasts without a refresh.",
)
OAUTH_APP_SCHEMES = env.texts(
    "REMBRIC_OAUTH_APP_SCHEMES",
    help="Desktop apps' own URL schemes that OAuth may redirect to besides `cursor`, "
    "separated by commas.",
)
OAUTH_CLIENT_DOCUMENTS = env.boolean(
    "REMBRIC_OAUTH_CLIENT_DOCUMENTS",
    True,
    help="Fetches OAuth clients' metadata documents. Turn it off if the server has no internet.",
)

# Single sign-on

OIDC_ISSUER = env.text(
    "REMBRIC_OIDC_ISSUER",
    help="An OpenID Connect provider's address. Turns [single sign-on](single-sign-on.md) on.",
).rstrip("/")
OIDC_CLIENT_ID = env.text("REMBRIC_OIDC_CLIENT_ID", help="Rembric's client id there.")
OIDC_CLIENT_SECRET = env.text("REMBRIC_OIDC_CLIENT_SECRET", help="Its secret, if it has one.")
OIDC_NAME = env.text("REMBRIC_OIDC_NAME", "single sign-on", help="Its name on the sign-in page.")
OIDC_SCOPES = env.text("REMBRIC_OIDC_SCOPES", "email profile", help="Asked for besides `openid`.")
OIDC_DOMAINS = env.texts(
    "REMBRIC_OIDC_DOMAINS",
    help="The domains whose verified addresses may sign in, separated by commas; `*` for anybody.",
)
_default_role = env.text(
    "REMBRIC_OIDC_DEFAULT_ROLE",
    "viewer",
    help="The role and projects of somebody in no listed group, such as `curator:*`, or `none`.",
)
OIDC_DEFAULT_RIGHTS = (
    None if _default_role == "none" else read_rights("REMBRIC_OIDC_DEFAULT_ROLE", _default_role)
)
OIDC_GROUPS = read_groups(
    "REMBRIC_OIDC_GROUPS",
    env.texts(
        "REMBRIC_OIDC_GROUPS",
        help="Each group's role and projects, such as `ops=administrator,web=curator:shop+site`.",
    ),
)
OIDC_GROUPS_CLAIM = env.text("REMBRIC_OIDC_GROUPS_CLAIM", "groups", help="The claim that has them.")
PASSWORDS = env.boolean(
    "REMBRIC_PASSWORDS",
    True,
    help="Lets people sign in with a password. The admin token always can.",
)
check_provider(
    OIDC_ISSUER,
    passwords=PASSWORDS,
    REMBRIC_PUBLIC_URL=PUBLIC_URL,
    REMBRIC_OIDC_CLIENT_ID=OIDC_CLIENT_ID,
    REMBRIC_OIDC_DOMAINS=OIDC_DOMAINS,
)

# Memory

EMBEDDING_MODEL = env.text(
    "REMBRIC_EMBEDDING_MODEL",
    "Xenova/all-MiniLM-L6-v2",
    help="An ONNX model on the Hugging Face hub, a folder that holds one, or `off`.",
)
INDEX_MEMORY_MB = env.integer(
    "REMBRIC_INDEX_MEMORY_MB",
    512,
    1,
    1024**2,
    help="The memory that each process may fill with search indexes, at about 1 KB a memory.",
)
LLM_URL = env.text(
    "REMBRIC_LLM_URL",
    help="An OpenAI-compatible endpoint, such as `http://127.0.0.1:11434/v1`, that "
    "[distils](distilling.md) each finished session. It is sent the prompts and replies.",
)
LLM_MODEL = env.text("REMBRIC_LLM_MODEL", help="The model to ask for there.")
LLM_API_KEY = env.text("REMBRIC_LLM_API_KEY", help="Its key, if it needs one.")
LLM_INPUT_TOKENS = env.integer(
    "REMBRIC_LLM_INPUT_TOKENS",
    24_000,
    2_000,
    1_000_000,
    help="The most that it is sent for one session, at four characters a token.",
)
LLM_OUTPUT_TOKENS = env.integer(
    "REMBRIC_LLM_OUTPUT_TOKENS",
    6_000,
    256,
    1_000_000,
    help="The most that it may write for one session, its thinking included.",
)
LLM_TIMEOUT = env.milliseconds(
    "REMBRIC_LLM_TIMEOUT_MS",
    timedelta(minutes=3),
    timedelta(seconds=1),
    timedelta(minutes=10),
    help="How long it may take to answer.",
)
if LLM_URL and not (LLM_URL.startswith(("http://", "https://")) and LLM_MODEL):
    raise ImproperlyConfigured(
        "Write REMBRIC_LLM_URL as http://127.0.0.1:11434/v1, and name a model in REMBRIC_LLM_MODEL."
    )
CANDIDATES_PER_SAVE_MAX = env.tuning(
    "CANDIDATES_PER_SAVE_MAX",
    5,
    0,
    25,
    help="Likely duplicates and contradictions that one save reports; 0 turns detection off.",
)
JUDGMENT_ORPHAN_AFTER = env.milliseconds(
    "JUDGMENT_ORPHAN_AFTER_MS",
    timedelta(hours=24),
    timedelta(minutes=1),
    timedelta(days=30),
    help="The age at which a pending judgment appears in `memory.context`.",
)
JUDGMENT_ORPHAN_DEADLINE = env.milliseconds(
    "JUDGMENT_ORPHAN_DEADLINE_MS",
    timedelta(days=14),
    timedelta(hours=1),
    timedelta(days=365),
    help="The age at which a pending judgment is orphaned.",
)
SESSION_ABANDON_AFTER = env.milliseconds(
    "SESSION_ABANDON_AFTER_MS",
    timedelta(hours=24),
    timedelta(minutes=1),
    timedelta(days=30),
    help="How long a session may be idle before it is abandoned.",
)
REPO_PENDING_TTL = timedelta(
    days=env.tuning(
        "REMBRIC_REPO_PENDING_TTL_DAYS",
        14,
        1,
        365,
        help="Days that an unbound repository stays listed after it was last seen.",
    )
)
REPO_PENDING_MAX_PER_TOKEN = env.tuning(
    "REMBRIC_REPO_PENDING_MAX_PER_TOKEN",
    20,
    1,
    1000,
    help="Unbound repositories that one token may add to that list.",
)
