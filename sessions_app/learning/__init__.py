"""Learns lessons from turns, and learns which memories help. docs/learning.md has the rules."""
