"""What the toolkit is shown of a request, and the secrets that it hands out."""

from contextlib import suppress

from django.http import HttpRequest
from oauth2_provider.oauth2_backends import OAuthLibCore

from oauth import tokens
from oauth.protocol import resources

# oauthlib makes each field an attribute of its request, where it also keeps `user` and `client`.
FIELDS = ("client_id", "grant_type", "code_verifier", "redirect_uri", "refresh_token", "token")


class Backend(OAuthLibCore):  # type: ignore[misc]
    def extract_headers(self, request: HttpRequest) -> dict[str, str]:
        return {"Content-Type": "application/x-www-form-urlencoded"}

    def extract_body(self, request: HttpRequest) -> list[tuple[str, str]]:
        form = request.POST
        body = [(name, form[name]) for name in FIELDS if form.get(name)]
        if code := form.get("code"):
            # The toolkit stores a code as it is given, so it is only ever given the digest.
            body.append(("code", tokens.digest_of(code)))
        if scopes := resources.known_scopes(form.get("scope", "")):
            body.append(("scope", " ".join(scopes)))
        for resource in filter(None, form.getlist("resource")):
            with suppress(ValueError):
                resource = resources.address(resources.slug_of(resource))
            body.append(("resource", resource))
        return body


def new_access_token(request: object) -> str:
    return tokens.new_secret(tokens.ACCESS_TOKEN_PREFIX)


def new_refresh_token(request: object) -> str:
    return tokens.new_secret(tokens.REFRESH_TOKEN_PREFIX)
