from django.http import HttpResponse
from django.shortcuts import render

from rembric.dashboard.doors import Visit, page


@page
def overview(request: Visit) -> HttpResponse:
    return render(request, "dashboard/base.html")
