from django.urls import path

from rembric.dashboard.views import overview, undo

app_name = "dashboard"

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("undo", undo.undo, name="undo"),
]
