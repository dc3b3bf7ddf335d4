#!/usr/bin/env python
"""Django's commands for a checkout. It is the same as `rembric manage`."""

import sys

from rembric.cli import main

if __name__ == "__main__":
    sys.exit(main(["manage", *sys.argv[1:]]))
