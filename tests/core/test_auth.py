import pytest

from marsql_core.contracts.errors import RateLimited, SettingsError
from marsql_core.http import auth
from marsql_core.http.auth import Authenticator
from marsql_core.settings.loading import check_settings
from marsql_core.settings.sections import KeySettings


@pytest.fixture
def clock(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(auth.time, "monotonic", lambda: now[0])
    return now


@pytest.mark.parametrize(("rate", "burst", "wait"), [(3, 3, 20), (7, 7, 9), (0.5, 1, 120)])
def test_a_key_gets_a_minutes_requests_at_once_and_then_its_rate(clock, rate, burst, wait):
    keys = Authenticator(
        {"a": KeySettings(secret="a", rate=rate), "b": KeySettings(secret="b", rate=1)}
    )
    for _ in range(burst):
        keys.admit({"Authorization": "Bearer a"})
    with pytest.raises(RateLimited) as refused:
        keys.admit({"Authorization": "Bearer a"})
    assert refused.value.retry_after == wait
    assert keys.admit({"Authorization": "bearer b"}).id == "b"
    clock[0] += wait
    keys.admit({"Authorization": "Bearer a"})
    with pytest.raises(RateLimited):
        keys.admit({"Authorization": "Bearer a"})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"keys": {"a": {"secret": "x"}, "b": {"secret": "x"}}}, "same secret"),
        ({"keys": {"a": {"secret": "x"}}, "api_key": "x"}, "same secret"),
        ({"keys": {"default": {"secret": "x"}}}, "stands for api_key"),
        ({"keys": {"a": {"secret": ""}}}, "not empty"),
        ({"keys": {"a": {"secret": "x", "can": "write"}}}, "keys.a.can"),
    ],
)
def test_a_key_that_would_mislead_is_refused(settings, cause):
    with pytest.raises(SettingsError, match=cause):
        check_settings(settings)


def test_every_kind_of_key_can_come_from_a_file(tmp_path):
    (path := tmp_path / "key").write_text("abc\n")
    shared = check_settings({"api_key_file": path, "services": {"token_file": path}})
    own = check_settings({"keys": {"a": {"secret_file": path}}})
    secrets = shared.api_key, shared.services.token, own.keys["a"].secret
    assert [secret.get_secret_value() for secret in secrets] == ["abc"] * 3
