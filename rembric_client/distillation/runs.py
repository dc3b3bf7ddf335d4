"""Takes a project's idle sessions from the server one by one, and hands back the answers."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from rembric_client import config, drainer, files, server
from rembric_client.distillation import choice, meter, runners
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_list, as_object
from rembric_client.processes import DISTILLING
from rembric_client.server import Connection
from rembric_client.state import news_path

PAUSE_AFTER_FAILURE = 3600
_CHARACTERS_A_TOKEN = 4
_LONGEST_ANSWER = 100_000


def distil(host: str, project: str) -> Iterator[meter.Run]:
    """Until none is due, the day's cap is reached, or one fails.

    Only one project's sessions, since the environment, and so the provider, may be that project's.
    """
    if os.environ.get(DISTILLING):
        raise Trouble("A distiller cannot start another.")
    with files.Lock("distil") as held:
        if not held:
            raise Trouble("A session is being distilled already.", fix="Try again in a minute.")
        drainer.drain(patience=server.PATIENCE)
        # Read each time, so that turning it off stops it.
        while distiller := choice.of_host(stored := config.load(), host):
            if len(meter.today()) >= distiller.cap:
                return
            connection = server.for_host(stored, host)
            claimed = connection.post(f"/api/{project}/distillations", {"agent": host})
            if not (job := as_object(claimed.get("job"))):
                return
            run = meter.Run(project, job["session"], distiller.title)
            meter.record(run)
            try:
                _read(job, distiller, connection, run)
            except Trouble as trouble:
                run.failure = str(trouble)
            meter.record(run)
            yield run
            if run.failure:
                return


def in_background(host: str, project: str) -> None:
    """Leaves a line for the person's next prompt."""
    if any(run.failure and time.time() - run.at < PAUSE_AFTER_FAILURE for run in meter.runs()[-1:]):
        return
    done = list(distil(host, project))
    if done and (distiller := choice.of_host(config.load(), host)):
        news = f"Distilled {project}: {sum(run.live for run in done)} kept, "
        news += f"{sum(run.proposed for run in done)} for the inbox."
        if done[-1].failure:
            news = f"A session was not distilled. {done[-1].failure}"
        files.write(news_path(), f"{news} {meter.reading(distiller.cap)}".encode())


def _read(job: Json, distiller: choice.Distiller, connection: Connection, run: meter.Run) -> None:
    route = f"/api/{run.project}/sessions/{quote(run.session, safe='')}/distillation"
    model = f"{distiller.title} {distiller.model}".strip()[:100]
    try:
        answer = runners.ask(distiller, job)
    except (Trouble, OSError) as error:
        with suppress(Trouble):
            connection.post(route, {"answer": None, "model": model})
        if isinstance(error, OSError):
            raise Trouble(f"{distiller.title} cannot be run: {error.strerror}.") from None
        raise
    estimate = (len(runners.whole_prompt(job)) + len(answer.text)) // _CHARACTERS_A_TOKEN
    run.tokens, run.dollars = answer.tokens or estimate, answer.dollars
    reply = connection.post(route, {"answer": answer.text[-_LONGEST_ANSWER:], "model": model})
    kept = [as_object(each) for each in as_list(reply.get("kept"))]
    run.live = sum(bool(each.get("live")) for each in kept)
    run.proposed, run.dropped = len(kept) - run.live, len(as_list(reply.get("dropped")))
    run.finished = True
