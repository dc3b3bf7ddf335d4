"""The server's own reader: the model at REMBRIC_LLM_URL."""

import logging
from datetime import timedelta

from django.conf import settings

from memories.access import system_actor
from memories.errors import InvalidInput
from sessions_app.distillation import endpoint, runs
from sessions_app.distillation.prompt import INSTRUCTIONS

logger = logging.getLogger(__name__)

DISTILLER = system_actor("distiller")
RETRY = timedelta(minutes=5)
_CHARACTERS_A_TOKEN = 4


def distil_next() -> int:
    """Reads one session. Returns 0 if none is due or the model failed, which ends the sweep."""
    length = settings.LLM_INPUT_TOKENS * _CHARACTERS_A_TOKEN - len(INSTRUCTIONS)
    if not (settings.LLM_URL and (job := runs.claim(DISTILLER, length=length))):
        return 0
    try:
        answer = endpoint.ask(INSTRUCTIONS, job.prompt.material)
        result = runs.finish(DISTILLER, job.session, answer, settings.LLM_MODEL)
    except (endpoint.ModelFailure, InvalidInput) as failure:
        logger.warning("Session %s was not distilled. %s", job.session.id, failure)
        pause = failure.wait if isinstance(failure, endpoint.ModelFailure) else RETRY
        runs.release(DISTILLER, job.session, max(pause, RETRY * 12 ** (job.attempt - 1)))
        return 0
    kept, dropped = len(result.kept), list(result.dropped.values())
    logger.info("Session %s was distilled: %d kept, dropped %s.", job.session.id, kept, dropped)
    return 1
