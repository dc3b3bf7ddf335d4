"""Reads the transcripts that hosts keep, and turns them into the events that hooks send."""
