"""What runs beside the agent. Standard library only, Python 3.9 and later.

A hook is a new process, so its imports decide its speed. The modules that a hook loads do without
`typing`, `dataclasses`, `pathlib` and `subprocess`, and import late what only some events need.
"""

__version__ = "1.1.0"
