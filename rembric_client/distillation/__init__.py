"""Lends the person's own agent to the server, as the model that reads their idle sessions."""
