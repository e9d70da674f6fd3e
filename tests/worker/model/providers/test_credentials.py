"""Each cloud's library against a sign-in on loopback, which is reached through a proxy that has a CA of its own."""

import asyncio
import json
import os
import sys
import threading

import pytest

from drew.config.secrets import Secrets
from drew.errors import DrewError, Unavailable
from drew.wording.turns.models import explain
from engine.runtime.preflight import check_model_access
from tests.rig.clouds import CLOUDS, config_with, in_cloud, provider_of
from tests.rig.model_door import model_standin
from tests.standins.clouds import API_KEY
from worker.model.api import ModelApi
from worker.model.providers.choice import provider_for
from worker.model.providers.credentials import LibraryCredential
from worker.network.client_routes import is_metadata_server
from worker.network.http import open_session

HAIKU = "claude-haiku-4-5"
_SIGN_IN_REFUSED = {
    "bedrock": "<ErrorResponse><Error><Code>AccessDenied</Code><Message>No such app</Message></Error></ErrorResponse>",
    "vertex": {"error": "invalid_grant", "error_description": "No such app"},
    "foundry": {"error": "invalid_client", "error_description": "AADSTS700016: No such app"},
}


@pytest.fixture
async def cloud(request, tmp_path):
    async with model_standin() as model, in_cloud(request.param, model, tmp_path) as cloud, open_session() as http:
        cloud.api = lambda **secrets: ModelApi(http, provider_of(cloud, Secrets(**secrets)))
        yield cloud


@pytest.mark.slow
@pytest.mark.parametrize("cloud", CLOUDS, indirect=True)
async def test_a_credential_is_shared_and_renewed_and_a_failed_sign_in_says_why(cloud, caplog):
    name, api = cloud.settings["provider"], cloud.api()
    cloud.lifetime_s = 60
    assert await api.ping(HAIKU) is None
    cloud.lifetime_s, nearly_expired = 3600, len(cloud.tokens)
    assert await asyncio.gather(*(api.ping(HAIKU) for _ in range(3))) == [None] * 3
    assert len(cloud.tokens) == nearly_expired + 1

    cloud.sign_in_failure, api = (400, _SIGN_IN_REFUSED[name]), cloud.api()
    with pytest.raises(DrewError, match=r"could not get a credential .*No such app"):
        await check_model_access(api, "model.router", HAIKU)

    cloud.sign_in_failure, route = None, cloud.company.routes.pop("sign-in.test:443")
    with pytest.raises(Unavailable, match="sign-in"):
        await check_model_access(api, "model.router", HAIKU)

    cloud.company.routes["sign-in.test:443"] = route
    assert await api.ping(HAIKU) is None
    assert not [record for record in caplog.records if record.name.startswith(("azure", "botocore", "google"))]


@pytest.mark.slow
@pytest.mark.parametrize("cloud", ["bedrock"], indirect=True)
async def test_a_credential_program_a_wrong_signature_and_a_wrong_clock(cloud):
    del os.environ["AWS_WEB_IDENTITY_TOKEN_FILE"]
    assert "Unable to locate credentials" in explain(await cloud.api().ping(HAIKU))

    keys, profile = cloud.folder / "keys.json", cloud.folder / "profile"
    os.environ["AWS_CONFIG_FILE"] = str(profile)
    profile.write_text(f"[default]\ncredential_process = sh -c 'cat {keys} || ! echo hunter2 >&2'\n")
    api = cloud.api()
    line = explain(await api.ping(HAIKU))
    assert "`credential_process` failed" in line and "hunter2" not in line

    keys.write_text(json.dumps({"Version": 1, **cloud.keys()}))
    assert await api.ping(HAIKU) is None

    cloud.key_suffix = "x"
    error = await api.ping(HAIKU)
    assert error.cause == "bad_credential" and error.message.endswith("the signature you provided.")

    cloud.clock_ahead_s = 600
    assert "set that clock right" in explain(await api.ping(HAIKU))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cloud", "secret"),
    [("bedrock", "aws_bearer_token_bedrock"), ("foundry", "anthropic_foundry_api_key")],
    indirect=["cloud"],
)
async def test_an_api_key_needs_no_sign_in(cloud, secret):
    assert await cloud.api(**{secret: API_KEY}).ping(HAIKU) is None and not cloud.tokens
    assert f"fix `{secret.upper()}`" in explain(await cloud.api(**{secret: "wrong"}).ping(HAIKU))
    cloud.failure = 400, {"message": f"What is {API_KEY}?"}
    assert (await cloud.api(**{secret: API_KEY}).ping(HAIKU)).message == "What is [removed]?"


def test_a_missing_extra_gives_the_command_and_a_key_needs_none(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "worker.model.providers.aws_credential", raising=False)
    monkeypatch.setitem(sys.modules, "botocore", None)
    config = config_with(tmp_path, provider="bedrock", region="us-east-1")
    with pytest.raises(DrewError, match=r"pipx install --force '\.\[bedrock\]'"):
        provider_for(config, Secrets())
    assert provider_for(config, Secrets(aws_bearer_token_bedrock="key")).is_cloud


class Blocking(LibraryCredential):
    def __init__(self):
        super().__init__()
        self.released, self.fetches = threading.Event(), 0

    def find(self):
        pass

    def fetch(self):
        self.fetches += 1
        assert self.released.wait(30)
        return "token"

    def sign(self, credential, url, body):
        return {"authorization": credential}

    def outage_in(self, error):
        return ""


async def test_a_slow_library_blocks_no_one_and_outlives_a_caller_that_gives_up():
    credential = Blocking()
    first, second = (asyncio.create_task(credential.headers("", b"")) for _ in range(2))
    await asyncio.sleep(0)
    first.cancel()
    await asyncio.wait([first])
    credential.released.set()
    assert (await second, credential.fetches) == ({"authorization": "token"}, 1)


def test_a_metadata_server_is_never_asked_through_the_proxy():
    assert is_metadata_server("http://169.254.169.254/x") and is_metadata_server("http://metadata.google.internal/")
    assert not is_metadata_server("https://oauth2.googleapis.com/token")
