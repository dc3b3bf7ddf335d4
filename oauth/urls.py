from django.urls import path, re_path

from oauth.protocol.resources import SLUG
from oauth.views import accounts, consent, endpoints, single_sign_on

urlpatterns = [
    path("dashboard/login", accounts.login, name="login"),
    path("dashboard/login/sso", single_sign_on.start, name="sso"),
    path("dashboard/login/sso/callback", single_sign_on.finish, name="sso_callback"),
    path("dashboard/join", accounts.join, name="join"),
    path("dashboard/logout", accounts.logout, name="logout"),
    path("dashboard/password", accounts.change_password, name="change_password"),
    path("dashboard/oauth/consent", consent.consent, name="oauth_consent"),
    path("authorize", consent.authorize),
    path("register", endpoints.register),
    path("token", endpoints.token),
    path("revoke", endpoints.revoke),
    path(".well-known/oauth-authorization-server", endpoints.server_metadata),
    path(".well-known/oauth-protected-resource", endpoints.resource_metadata),
    re_path(
        rf"^\.well-known/oauth-protected-resource/(?P<path>mcp(?:/{SLUG})?/?)\Z",
        endpoints.resource_metadata,
    ),
]
