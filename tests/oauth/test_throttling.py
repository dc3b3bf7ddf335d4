import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.test import RequestFactory

from memories.errors import RateLimited, Unauthenticated
from oauth import bearer, throttling, tokens
from tests.oauth.helpers import authenticate, refusal_code

CHOSEN = "a chosen admin token"


@pytest.fixture
def wait(monkeypatch):
    """Stops the wall clock, and returns a function that moves it on."""
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return lambda seconds: now.append(now.pop() + seconds)


def fail(times, **meta):
    return [refusal_code("wrong", **meta) for _ in range(times)]


def is_allowed(actor):
    with suppress(RateLimited):
        throttling.check_rate(actor)
        return True
    return False


@pytest.mark.parametrize(
    ("hops", "forwarded", "address"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "198.51.100.9, 192.0.2.1", "192.0.2.1"),
        (2, "198.51.100.9,192.0.2.1, 10.0.0.1", "192.0.2.1"),
        (2, "192.0.2.1", "127.0.0.1"),
        (1, "", "127.0.0.1"),
        (1, "192.0.2.1:4711", "192.0.2.1"),
        (1, "::ffff:192.0.2.1", "192.0.2.1"),
        (1, "[2001:db8::1]:4711", "2001:db8::/64"),
        (1, "2001:db8::2", "2001:db8::/64"),
        (1, "not an address", "unknown"),
    ],
)
def test_the_address_is_what_the_trusted_proxy_saw(settings, hops, forwarded, address):
    settings.TRUSTED_PROXY_HOPS = hops
    request = RequestFactory().get("/", headers={"X-Forwarded-For": forwarded})
    assert throttling.client_address(request) == address


def test_ten_failures_in_a_minute_lock_an_address_out_for_a_minute(default_project, wait):
    fail(9)
    wait(61)
    assert fail(11) == ["token_invalid"] * 10 + ["rate_limited"]
    wait(59)
    assert fail(1) == ["rate_limited"]
    wait(2)
    assert fail(1) == ["token_invalid"]


def test_behind_a_proxy_a_caller_neither_escapes_nor_locks_others_out(default_project, settings):
    settings.TRUSTED_PROXY_HOPS = 1
    for n in range(10):
        fail(1, HTTP_X_FORWARDED_FOR=f"198.51.100.{n}, 192.0.2.1")
    assert fail(1, HTTP_X_FORWARDED_FOR="198.51.100.99, 192.0.2.1") == ["rate_limited"]
    assert fail(1, HTTP_X_FORWARDED_FOR="192.0.2.1, 192.0.2.2") == ["token_invalid"]


def test_a_lockout_holds_back_only_what_could_be_guessed(operator, administrator, admin_token):
    tokens.rotate_token(operator, admin_token.token, CHOSEN)
    _, generated = tokens.create_token(operator, administrator, "t", projects=None)
    fail(9)
    assert authenticate(CHOSEN)
    fail(1)
    assert refusal_code(CHOSEN) == "rate_limited"
    assert authenticate(generated).name == "t"


def test_what_is_no_guess_does_not_count(operator, admin_token):
    tokens.revoke_token(operator, admin_token.token)
    replaced = tokens.new_secret(tokens.ACCESS_TOKEN_PREFIX)
    for _ in range(11):
        assert refusal_code(admin_token.secret) == "token_revoked"
        assert refusal_code(replaced) == "token_invalid"
        with pytest.raises(Unauthenticated):
            bearer.authenticate(RequestFactory().post("/mcp"))


def test_each_token_has_its_own_rate(operator, administrator, settings, wait):
    first, second = (
        authenticate(tokens.create_token(operator, administrator, name, projects=None).secret)
        for name in ("first", "second")
    )
    assert all(is_allowed(first) for _ in range(40))

    settings.RATE_LIMIT_ENABLED = True
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(is_allowed, [first] * 40)) == 30
    wait(1.5)
    with pytest.raises(RateLimited) as refused:
        throttling.check_rate(first)
    assert refused.value.extras == {"retryAfterSeconds": 2}
    assert is_allowed(second)
    wait(2)
    assert is_allowed(first)
