"""Moved. Programs written for release 1.0 import it from here."""

from rembric.transfer.backups.restoration import *  # noqa: F403
