"""Finds notes, rule files and the hosts' own memories on this machine. The server reads them."""
