"""Moved. Programs written for release 1.0 import it from here."""

from rembric.transfer.imports.importer import *  # noqa: F403
