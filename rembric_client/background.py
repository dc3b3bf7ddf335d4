"""The jobs that a hook leaves to a detached process. Each does its work and exits."""

from __future__ import annotations

import os

from rembric_client import drainer, files, log, state
from rembric_client.errors import Trouble

_SURVEY_PATIENCE = 10  # A survey follows the sending of its turn, whichever drainer does that.


def run(job: str, *arguments: str) -> int:
    try:
        os.chdir(files.home())  # Holding the user's folder would keep it from being removed.
        if job == "drain":
            drainer.drain(patience=_SURVEY_PATIENCE if arguments else 0)
            state.forget_old()
            if arguments:
                from rembric_client import survey, updates

                host, session, directory = arguments
                try:
                    survey.run(*arguments)
                finally:
                    updates.send(host, state.State(session).text("project"), directory)
        elif job == "server":
            from rembric_client import local_server

            local_server.restart()
        elif job == "renew":
            from rembric_client import renewal, server

            renewal.renew(arguments[0], server.request_token)
        elif job == "agents-md":
            from rembric_client.agents_md.document import Document

            drainer.drain(patience=30)
            Document(arguments[0], host=arguments[1]).write()
        elif job == "distil":
            from rembric_client.distillation import runs

            runs.in_background(*arguments)
        elif job == "prepare":
            from rembric_client.conversation import Conversation

            host, session, directory = arguments
            Conversation(host, session, directory, seconds=30, borrows_token=True).recall.prepare()
    except Trouble as trouble:
        log.note(f"{job}: {trouble.state}: {trouble.cause}")
    except Exception as error:
        log.crash(job, error)
    return 0
