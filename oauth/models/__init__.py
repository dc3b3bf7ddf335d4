from oauth.models.credentials import Credential, Grant, Token
from oauth.models.people import Person, Principal, SignIn

__all__ = ["Credential", "Grant", "Person", "Principal", "SignIn", "Token"]
