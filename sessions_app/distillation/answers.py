"""Finds the JSON object in what a model wrote."""

import json
import re
from contextlib import suppress
from typing import Any

from memories import limits
from memories.errors import InvalidInput
from sessions_app.distillation.prompt import CLOSING

_OPENING = re.compile(r'\{\s*"')
_END_OF_THINKING = re.compile(r"</(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_THINKING = re.compile(r"\s*<(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_OPENINGS_TRIED = 200


def read_answer(text: str) -> dict[str, Any]:
    """The last object with a list of memories, unless it is only a draft among the thoughts.

    Models wrap it in fences, pleasantries and thoughts, whose opening tag may be in the server's
    template and so missing here.
    """
    # Some programs print their prompt first, and what a session holds is no answer.
    text = text[-limits.DISTILLER_ANSWER :].rpartition(CLOSING)[2]
    decoder = json.JSONDecoder(strict=False)
    for opening in list(_OPENING.finditer(text))[::-1][:_OPENINGS_TRIED]:
        with suppress(ValueError, RecursionError):
            answer, end = decoder.raw_decode(text, opening.start())
            if not isinstance(answer.get("memories"), list):
                continue
            before = text[: opening.start()]
            is_unclosed = _THINKING.match(before) and not _END_OF_THINKING.search(before)
            if is_unclosed or _END_OF_THINKING.search(text, end):
                break
            return dict(answer)
    raise InvalidInput('The answer holds no JSON object with a list of "memories".')
