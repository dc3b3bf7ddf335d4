"""Turns what a host reports into events that are safe to store."""
