"""Rembric's settings, cut off from any install on this machine."""

import atexit
import os
import shutil
import tempfile

SCRATCH = tempfile.mkdtemp(prefix="rembric-tests-")
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)

for name in list(os.environ):
    if name.startswith("REMBRIC_") and not name.startswith("REMBRIC_TEST_"):
        del os.environ[name]
os.environ.update(
    REMBRIC_DATA_DIR=SCRATCH,
    REMBRIC_DATABASE_URL=os.environ.get("REMBRIC_TEST_DATABASE_URL", ""),
    REMBRIC_SESSION_SECRET="a key for tests",
    REMBRIC_EMBEDDING_MODEL="off",
)

from rembric.settings import *  # noqa: E402, F403
from rembric.settings import DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A real file, because a database in memory hides locking.
    DATABASES["default"]["TEST"] = {"NAME": os.path.join(SCRATCH, "test.sqlite3")}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

# Otherwise each new test client scans every static file. A real server still does, once.
WHITENOISE_AUTOREFRESH = True

OAUTH_CLIENT_DOCUMENTS = False  # No made-up client id may send a test to another host.
