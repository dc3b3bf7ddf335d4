"""Pins, handoffs and checkpoints."""
