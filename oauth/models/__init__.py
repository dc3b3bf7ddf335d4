from oauth.models.credentials import Credential, Grant, Token
from oauth.models.invitations import Invitation
from oauth.models.people import Identity, Person, Principal, SignIn

__all__ = [
    "Credential",
    "Grant",
    "Identity",
    "Invitation",
    "Person",
    "Principal",
    "SignIn",
    "Token",
]
