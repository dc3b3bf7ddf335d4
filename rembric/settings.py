"""Django's settings and Rembric's own, all read from the environment."""

import os
from datetime import timedelta
from pathlib import Path

from rembric.databases import describe_database
from rembric.environment import Environment
from rembric.logs import LEVELS, describe_logging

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
LOGGING = describe_logging(
    env.choice("LOG_LEVEL", "info", LEVELS, help="How much is logged, on standard error.")
)
MAX_BODY_BYTES = env.integer(
    "MAX_BODY_BYTES", 4 * 1024**2, 1024, 1024**3, help="The largest request body."
)

# Who may call

PUBLIC_URL = env.text(
    "REMBRIC_PUBLIC_URL", help="The address that clients use, without `/mcp`. Turns OAuth on."
).rstrip("/")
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

# Django

INSTALLED_APPS = [
    "rembric",
    "sessions_app",
    "oauth",
    "memories",
    "django.contrib.auth",
    "django.contrib.contenttypes",
]
MIDDLEWARE = ["django.middleware.security.SecurityMiddleware"]
ROOT_URLCONF = "rembric.urls"
WSGI_APPLICATION = "rembric.wsgi.application"
AUTH_USER_MODEL = "oauth.Person"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
ALLOWED_HOSTS = ["*"]
TIME_ZONE = "UTC"
USE_I18N = False

# A wheel carries the templates inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [
            (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"
        ],
        "APP_DIRS": True,
    }
]
