"""`python -m benchmarks.peers` installs and loads the peers, and measures nothing."""

from benchmarks.harness.options import Options, argument_parser
from benchmarks.peers.workload import Workload

arguments = argument_parser("python -m benchmarks.peers").parse_args()
Workload(Options(arguments.data.resolve(), arguments.quick)).load_peers()
