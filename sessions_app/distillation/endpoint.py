"""Asks the OpenAI-compatible endpoint at REMBRIC_LLM_URL."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.conf import settings

from rembric_client import transport
from rembric_client.errors import Trouble
from rembric_client.payloads import as_list, as_object, as_text, encode, parse_object, plain_text

# For a failure that will not pass by itself, this leaves the operator time to mend it.
_LONGEST_WAIT = timedelta(hours=12)
_REFUSES_A_FIELD = (400, 422)


class ModelFailure(Exception):
    """Its message never quotes the endpoint, which may repeat what it was sent."""

    def __init__(self, cause: str, wait: timedelta = timedelta()) -> None:
        super().__init__(f"The model at REMBRIC_LLM_URL {cause}.")
        self.wait = min(wait, _LONGEST_WAIT)


def ask(instructions: str, material: str) -> str:
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": material}]
    for options in _dialects():
        response = _post({"model": settings.LLM_MODEL, "messages": messages, **options})
        if response.status not in _REFUSES_A_FIELD:
            break
    else:
        cause = "refused the request. If its context is short, lower REMBRIC_LLM_INPUT_TOKENS"
        raise ModelFailure(cause, _LONGEST_WAIT)
    if response.status != 200:
        asked = response.headers.get("retry-after", "")
        wait = timedelta(seconds=int(asked) if re.fullmatch("[0-9]{1,9}", asked) else 0)
        may_pass = response.status in (408, 409, 429) or response.status >= 500
        cause = f"answered with status {response.status}"
        raise ModelFailure(cause, wait if may_pass else _LONGEST_WAIT)
    choice = as_object(next(iter(as_list(parse_object(response.body).get("choices"))), None))
    message, ending = as_object(choice.get("message")), as_text(choice.get("finish_reason"))
    if message.get("refusal") or ending == "content_filter":
        raise ModelFailure("declined to answer", _LONGEST_WAIT)
    if ending == "length":
        raise ModelFailure("was cut off. Raise REMBRIC_LLM_OUTPUT_TOKENS", _LONGEST_WAIT)
    return plain_text(message.get("content"))


def _dialects() -> Iterator[dict[str, Any]]:
    """Servers differ in the fields that they take. Some take no temperature, so none is sent."""
    for format in ({"response_format": {"type": "json_object"}}, {}):
        for limit in ("max_tokens", "max_completion_tokens"):
            yield {limit: settings.LLM_OUTPUT_TOKENS, **format}


def _post(request: dict[str, Any]) -> transport.Response:
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    if settings.LLM_API_KEY:
        headers["Authorization"] = f"Bearer {settings.LLM_API_KEY}"
    url = f"{settings.LLM_URL.rstrip('/')}/chat/completions"
    try:
        seconds = settings.LLM_TIMEOUT.total_seconds()
        return transport.send("POST", url, headers, encode(request), seconds=seconds)
    except Trouble as trouble:
        cause = "took too long" if trouble.code == "timeout" else "cannot be reached"
        raise ModelFailure(cause) from None
