"""Django's database sessions, kept as `SignIn` rows."""

from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends import db

from memories.transactions import writing
from oauth.models import SignIn

WITH_ADMIN_TOKEN = "with_admin_token"


class SessionStore(db.SessionStore):
    @classmethod
    def get_model_class(cls) -> type[SignIn]:
        return SignIn

    def create_model_instance(self, data: dict[str, Any]) -> SignIn:
        row = super().create_model_instance(data)
        assert isinstance(row, SignIn)
        row.person_id = data.get(SESSION_KEY)
        row.with_admin_token = data.get(WITH_ADMIN_TOKEN, False)
        return row

    def save(self, must_create: bool = False) -> None:
        with writing():
            super().save(must_create)

    def delete(self, session_key: str | None = None) -> None:
        with writing():
            super().delete(session_key)
