"""`make fuzz` feeds each parser what atheris invents. A target stops at its first failure."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import django

PACKAGES = ["rembric_client", "memories", "sessions_app", "rembric"]
FINDINGS = Path(".fuzz")


def load_targets():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.fuzz.targets import TARGETS

    return TARGETS


def fuzz(name, seconds, scratch):
    import atheris

    from tests.fuzz.mutation import mutate

    # Django would load the parsers before they could be instrumented.
    with atheris.instrument_imports(include=PACKAGES, enable_loader_override=False):
        target = load_targets()[name]
        target.warm_up()
    corpus = Path(scratch, "corpus")
    corpus.mkdir()
    for number, seed in enumerate(target.seeds):
        (corpus / str(number)).write_bytes(seed)
    FINDINGS.mkdir(exist_ok=True)
    limits = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=4096"]
    output = [f"-artifact_prefix={FINDINGS}/{name}-", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([name, str(corpus), *limits, *output], target.check, custom_mutator=mutate)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz")
    parser.add_argument("names", nargs="*", metavar="TARGET", help="default: every one")
    parser.add_argument("--seconds", type=int, default=60, help="for each target (default: 60)")
    parser.add_argument("--scratch", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.scratch:
        return fuzz(*options.names, options.seconds, options.scratch)
    known = load_targets()
    if set(options.names) - set(known):
        parser.error(f"choose from {', '.join(known)}")
    failed = []
    for name in options.names or known:
        print(f"Fuzzing {name}", flush=True)
        # A process each, since libFuzzer exits without tidying.
        with tempfile.TemporaryDirectory(prefix="rembric-fuzz-") as scratch:
            command = [sys.executable, "-m", "tests.fuzz", name, f"--seconds={options.seconds}"]
            env = {"PATH": os.defpath, "HOME": scratch, "TMPDIR": scratch}
            if subprocess.run([*command, f"--scratch={scratch}"], env=env).returncode:
                failed.append(name)
    return f"Failed: {', '.join(failed)}. The inputs are in {FINDINGS}/." if failed else 0


if __name__ == "__main__":
    sys.exit(main())
