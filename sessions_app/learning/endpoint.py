"""Asks an OpenAI-compatible endpoint for one JSON object."""

import json
import re
from datetime import timedelta
from typing import Any

from django.conf import settings

from rembric_client import transport
from rembric_client.errors import Trouble
from rembric_client.payloads import as_list, as_object, as_text, encode, parse_object

_LONGEST_WAIT_SECONDS = 900
_LONGEST_ANSWER = 50_000
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


class ModelFailure(Exception):
    """Its message never quotes the endpoint, which may repeat what it was sent."""

    def __init__(self, cause: str, *, may_pass: bool = True, wait_seconds: int = 0) -> None:
        super().__init__(f"The model at REMBRIC_LLM_URL {cause}.")
        self.may_pass = may_pass
        self.wait = timedelta(seconds=min(wait_seconds, _LONGEST_WAIT_SECONDS))


def ask(instructions: str, material: object) -> dict[str, Any]:
    request = {
        "model": settings.LLM_MODEL,
        "temperature": 0,
        "response_format": {"type": "json_object"},
        "messages": [
            {"role": "system", "content": instructions},
            {"role": "user", "content": json.dumps(material, ensure_ascii=False)},
        ],
    }
    response = _post(request)
    if response.status == 400:
        del request["response_format"]  # Not every server knows it.
        response = _post(request)
    if response.status != 200:
        wait = response.headers.get("retry-after", "")
        raise ModelFailure(
            f"answered with status {response.status}",
            may_pass=response.status in (408, 409, 429) or response.status >= 500,
            wait_seconds=int(wait) if re.fullmatch("[0-9]{1,9}", wait) else 0,
        )
    choice = as_object(next(iter(as_list(parse_object(response.body).get("choices"))), None))
    message = as_object(choice.get("message"))
    if message.get("refusal") or choice.get("finish_reason") == "content_filter":
        raise ModelFailure("refused", may_pass=False)
    # Small models wrap their JSON in thoughts, fences and pleasantries.
    text = _THINKING.sub("", as_text(message.get("content"))[:_LONGEST_ANSWER])
    if not (answer := parse_object(text[text.find("{") : text.rfind("}") + 1])):
        raise ModelFailure("sent no JSON object")
    return answer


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
