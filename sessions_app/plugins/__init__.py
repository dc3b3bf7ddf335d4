"""Moved. Programs written for release 1.0 import from here."""
