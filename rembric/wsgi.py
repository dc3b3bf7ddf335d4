"""The WSGI application. Importing it does the slow work, so that no request has to."""

import gc
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from rembric.isolation import isolate_environment
from rembric.storage import data_folder

if not settings.configured:
    isolate_environment()
data_folder.prepare()

application = get_wsgi_application()

import_module(settings.ROOT_URLCONF)
import_module("rembric.mcp.transport")
import_module("memories.search.embedding").start_loading()

# What has been loaded by now lives for good. Walking it again would stall a request for 100 ms.
gc.freeze()
