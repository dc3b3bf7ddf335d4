import os
import sys

if not __package__:  # A host runs this file in its copy of the plugin, under any folder name.
    from importlib.machinery import SourceFileLoader

    _folder = os.path.dirname(os.path.abspath(__file__))
    _package = sys.modules["rembric_client"] = type(sys)("rembric_client")
    _package.__path__ = [_folder]
    SourceFileLoader("rembric_client", os.path.join(_folder, "__init__.py")).exec_module(_package)

from rembric_client.cli import main

sys.exit(main(sys.argv[1:]))
