from django.urls import URLPattern, URLResolver, re_path

from sessions_app.api.errors import no_such_route

app_name = "api"

urlpatterns: list[URLPattern | URLResolver] = [
    re_path(r"^api(?:/|$)", no_such_route, name="not-found"),
]
