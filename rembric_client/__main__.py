import sys

from rembric_client.cli import main

sys.exit(main(sys.argv[1:]))
