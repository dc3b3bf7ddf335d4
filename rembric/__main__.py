import sys

from rembric.cli import main

sys.exit(main())
