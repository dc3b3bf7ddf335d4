"""The settings module: what an operator chooses, and how Django and its apps are set up."""

from pathlib import Path

from rembric import configuration
from rembric.configuration import *  # noqa: F403
from rembric_client import __version__

INSTALLED_APPS = [
    "rembric",
    "sessions_app",
    "oauth",
    "memories",
    "oauth2_provider",
    "rembric.admin.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django_htmx",
    "django.contrib.messages",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "rembric.monitoring.middleware.observe",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "rembric.content_policy.content_policy",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "rembric.double_submits.once",  # Outside the messages, so a repeat gets the notice's cookie.
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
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
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

# Served straight from each app's folder, so that there is nothing to collect.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

# Signing in

LOGIN_URL = "/dashboard/login"
LOGIN_REDIRECT_URL = "/dashboard/"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
SESSION_ENGINE = "oauth.session_store"
SESSION_COOKIE_AGE = 7 * 86_400
# Cookies ignore ports, so Django's own names would clash with our users' apps on localhost.
SESSION_COOKIE_NAME = "rembric_session"
CSRF_COOKIE_NAME = "rembric_csrf"
MESSAGE_STORAGE = "rembric.double_submits.Notices"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = configuration.PUBLIC_URL.startswith("https:")
CSRF_TRUSTED_ORIGINS = [configuration.PUBLIC_URL] if configuration.PUBLIC_URL else []
CSRF_FAILURE_VIEW = "oauth.views.accounts.csrf_failure"
SECURE_PROXY_SSL_HEADER = (
    ("HTTP_X_FORWARDED_PROTO", "https") if configuration.TRUSTED_PROXY_HOPS else None
)
SECURE_HSTS_SECONDS = 365 * 86_400 if configuration.PUBLIC_URL.startswith("https:") else 0
SILENCED_SYSTEM_CHECKS = [
    "security.W008",  # The proxy redirects to HTTPS. Probes reach this port without it.
    "security.W005",  # HSTS for subdomains, and preloading, bind names that are not ours.
    "security.W021",
    "oauth2_provider.W005",  # `oauth.protocol.authorization` adds `iss`, to refusals too.
    "oauth2_provider.W008",  # Registration accepts `http` only on loopback.
]

OAUTH2_PROVIDER_APPLICATION_MODEL = "oauth2_provider.Application"
OAUTH2_PROVIDER = {
    "OAUTH2_SERVER_CLASS": "oauthlib.oauth2.WebApplicationServer",
    "OAUTH2_VALIDATOR_CLASS": "oauth.protocol.validator.Validator",
    "OAUTH2_BACKEND_CLASS": "oauth.protocol.backend.Backend",
    "ACCESS_TOKEN_GENERATOR": "oauth.protocol.backend.new_access_token",
    "REFRESH_TOKEN_GENERATOR": "oauth.protocol.backend.new_refresh_token",
    "SCOPES": {"mcp": "Read and write", "read": "Read only"},
    "DEFAULT_SCOPES": ["read"],
    "AUTHORIZATION_CODE_EXPIRE_SECONDS": 120,
    "ACCESS_TOKEN_EXPIRE_SECONDS": configuration.OAUTH_ACCESS_TTL,
    "REFRESH_TOKEN_REUSE_PROTECTION": True,
    "ALLOWED_REDIRECT_URI_SCHEMES": ["https", "http", "cursor", *configuration.OAUTH_APP_SCHEMES],
    "ALLOW_LOCALHOST_LOOPBACK": True,
    "CIMD_ENABLED": True,
    "CIMD_METADATA_FETCHER": "oauth.protocol.documents.Fetcher",
    "CIMD_REGISTRATION_PERMISSION_CLASSES": ["oauth.protocol.documents.OutsideTransactions"],
    "CIMD_MAX_CONCURRENT_FETCHES": max(1, configuration.THREADS // 4),  # Each holds a thread.
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["sessions_app.api.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": [],  # `memories.access` makes every decision.
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "sessions_app.api.openapi.RouteSchema",
    "EXCEPTION_HANDLER": "sessions_app.api.errors.render_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Rembric",
    "VERSION": __version__,
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": ["sessions_app.api.openapi.add_health_check"],
}
