from django.urls import path

from oauth.views import accounts

urlpatterns = [
    path("dashboard/login", accounts.login, name="login"),
    path("dashboard/logout", accounts.logout, name="logout"),
    path("dashboard/password", accounts.change_password, name="change_password"),
]
