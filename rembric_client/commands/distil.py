from __future__ import annotations

import argparse
import time
from dataclasses import asdict

from rembric_client import config, server
from rembric_client.console import shared
from rembric_client.distillation import choice, meter, runs
from rembric_client.errors import Trouble
from rembric_client.payloads import encode
from rembric_client.setup.terminal import printable

_OFF = "`rembric connect --distil claude-code` turns it on; so do codex and pi."
_RUNS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--now", action="store_true", help="distil the sessions that are due")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each run")
    shared.add_project_options(parser, everywhere=False)


def run(options: argparse.Namespace) -> int:
    stored = config.load()
    distillers = {host: d for host in stored["hosts"] if (d := choice.of_host(stored, host))}
    if options.now and not distillers:
        raise Trouble("Distilling is off.", fix=_OFF)
    cap = max((distiller.cap for distiller in distillers.values()), default=0)
    shown = []
    if options.now:
        for host in distillers:
            project = shared.project_of(options, server.for_host(stored, host))
            for each in runs.distil(host, project):
                shown.append(each)
                _show(each, as_json=options.json)
    else:
        shown = [each for each in meter.runs() if options.project in (None, each.project)]
        for each in shown if options.json else shown[-_RUNS_SHOWN:]:
            _show(each, as_json=options.json)
    if not options.json:
        if options.now and len(meter.today()) >= cap:
            print("Today's cap is reached. `rembric connect --distil-cap N` changes it.")
        elif options.now and not shown:
            print("No session is due.")
        for host, distiller in distillers.items():
            print(printable(f"{distiller.title} distils the sessions of {host}."))
        print(meter.reading(cap) if distillers else f"Distilling is off. {_OFF}")
        if month := meter.runs():
            print(f"In {meter.DAYS_KEPT} days: {len(month)}, {meter.spent(month)}.")
    return int(options.now and any(each.failure for each in shown))


def _show(run: meter.Run, *, as_json: bool) -> None:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.at))
    line = f"{when}  {run.project}  {run.session[:8]}  {run.tokens:>6,} tokens  {run.outcome}"
    print(encode(asdict(run)).decode() if as_json else printable(line))
