from django.urls import path

from rembric.monitoring import views

urlpatterns = [
    path("livez", views.livez),
    path("readyz", views.readyz),
    path("metrics", views.scrape),
]
