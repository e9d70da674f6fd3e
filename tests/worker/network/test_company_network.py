"""Every way out of the machine, behind a proxy that wants a login and inspects TLS with the company's own CA."""

import asyncio
import base64
import contextlib
import os
import re
import socket
import tarfile
from pathlib import Path
from urllib.parse import quote

import certifi
import docker
import pytest
from aiohttp import web

from drew.config.schema import Config, Profile, Repo, Runners, Temporal
from drew.config.secrets import Secrets
from drew.errors import DrewError, Unavailable
from drew.host.paths import Paths
from drew.model.turns.turn import TurnId
from drew.permissions.grant import Grant
from engine.slack.adapter.api import call, web_client
from engine.temporal.connection import Connection
from engine.temporal.link_client import LinkClient
from engine.temporal.tls import link_tls
from tests.conftest import in_docker, require
from tests.rig import programs
from tests.rig.company import PASSWORD, USER, Authority, inside_company
from tests.rig.doctor import run_doctor
from tests.standins.server import free_address, serve
from worker.gateway import egress_door
from worker.gateway.git.push_protocol import packet
from worker.gateway.request import Refuse
from worker.git.mirror import Mirror
from worker.github.api import GitHubApi
from worker.image.build import dockerfile, image_tag
from worker.image.builder import build, default_network, proxy_build_args
from worker.image.network.company_ca import store_variables, trust_company_ca
from worker.network import certificates
from worker.network.certificates import company_bundle, trusted_bundle
from worker.network.http import open_session

LOGIN_FORMS = (PASSWORD, quote(PASSWORD, safe=""), base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode())
REFS = packet(b"# service=git-upload-pack\n") + b"0000" + packet(b"1" * 40 + b" HEAD\0symref=HEAD:refs/heads/main\n")


@pytest.fixture
async def company(tmp_path, monkeypatch):
    async with inside_company(tmp_path, monkeypatch) as company:
        yield company


class Service:
    """Answers Slack's, GitHub's and git's first request alike."""

    def __init__(self):
        self.headers = []

    async def answer(self, request):
        self.headers.append(request.headers)
        if request.path.endswith("/info/refs"):
            return web.Response(body=REFS + b"0000", content_type="application/x-git-upload-pack-advertisement")
        return web.json_response({"ok": True})


@pytest.fixture
async def service():
    app, service = web.Application(), Service()
    app.router.add_route("*", "/{path:.*}", service.answer)
    runner, service.url = await serve(app)
    service.port = runner.addresses[0][1]
    yield service
    await runner.cleanup()


async def ask_slack(url, _):
    async with open_session() as http:
        await call(web_client("xoxb-1", f"{url}/api/", http).auth_test)


async def ask_github(url, _):
    with contextlib.closing(GitHubApi(f"{url}/api/v3")) as api:
        await api.request("token", "GET", "/user")


async def ask_git(url, folder):
    async def no_login(*_):
        return {}

    await Mirror(Paths(folder), Repo(name="acme/shop", git_url=f"{url}/acme/shop.git"), no_login).default_branch()


with_each_client = pytest.mark.parametrize(
    "ask", [ask_slack, ask_github, pytest.param(ask_git, marks=pytest.mark.slow)]
)


@with_each_client
async def test_a_client_goes_through_the_proxy_unless_no_proxy_exempts_the_host(
    ask, company, service, tmp_path, monkeypatch
):
    await ask(company.publish("https://secure.test", service.url), tmp_path)
    await ask(company.publish("http://plain.test", service.url), tmp_path)
    monkeypatch.setenv("https_proxy", await company.proxy_behind_tls())
    behind_tls = await company.behind_tls(service.url, "inner.test")
    await ask(company.publish("https://inner.test", behind_tls, inspect=False), tmp_path)
    assert set(company.asked_for) == {"secure.test:443", "plain.test:80", "inner.test:443"}

    company.asked_for.clear()
    direct = await company.behind_tls(service.url)
    monkeypatch.setenv("no_proxy", f"other.test, {direct.removeprefix('https://')}")
    await ask(direct, tmp_path)
    assert company.asked_for == []
    assert not any("Proxy-Authorization" in headers for headers in service.headers)


@with_each_client
async def test_a_failure_names_the_certificate_or_the_proxy(ask, company, service, tmp_path, monkeypatch):
    listed = company.publish("https://secure.test", service.url)
    wrong_login = company.proxy_url.replace("dana", "dan")
    cases = [
        (listed, {"SSL_CERT_FILE": ""}, "TLS certificate is not trusted.* in SSL_CERT_FILE"),
        (await company.behind_tls(service.url, "other.test"), {"NO_PROXY": "*"}, "one that the certificate is for"),
        ("https://unlisted.test", {}, "answered 403 for unlisted.test.*NO_PROXY"),
        (listed, {"HTTPS_PROXY": company.address}, "wants a login"),
        (listed, {"HTTPS_PROXY": wrong_login}, "rejected its login"),
        ("http://plain.test", {"HTTP_PROXY": wrong_login}, "rejected its login.*Write HTTP_PROXY"),
        (listed, {"HTTPS_PROXY": free_address()}, "does not accept connections. Check HTTPS_PROXY"),
    ]
    for url, changes, cause in cases:
        with monkeypatch.context() as patch, pytest.raises(Unavailable, match=cause) as raised:
            for name, value in changes.items():
                patch.setenv(name, value)
            await ask(url, tmp_path)
        assert not any(form in str(raised.value) for form in LOGIN_FORMS)
    assert service.headers == []


@with_each_client
async def test_a_ca_in_ssl_cert_dir_is_trusted_too(ask, company, service, tmp_path, monkeypatch):
    company.authority.file.rename(tmp_path / "0a1b2c3d.0")
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    await ask(company.publish("https://secure.test", service.url), tmp_path)
    assert service.headers


async def test_an_expired_certificate_is_not_blamed_on_the_ca(company, service, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    with pytest.raises(Unavailable, match=r"has expired.*this machine's clock"):
        await ask_slack(await company.behind_tls(service.url, days_left=-1), None)


async def test_the_session_sends_no_login_from_netrc(company, service, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login dana password hunter2\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    async with open_session() as http, http.get(company.publish("https://secure.test", service.url)):
        assert "Authorization" not in service.headers[0]


def test_a_ca_file_adds_to_the_systems_and_only_its_certificates_are_passed_on(tmp_path, monkeypatch):
    public, authority = trusted_bundle(), Authority(tmp_path)
    pem = authority.file.read_text()
    key = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"
    authority.file.write_bytes(f"\ufeff{pem}{key}".replace("\n", "\r\n").encode())
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(authority.file))
    monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "gone.pem"))
    assert trusted_bundle().replace(pem, "") == public != trusted_bundle()
    assert pem in company_bundle() and "PRIVATE KEY" not in company_bundle()


def test_a_ca_that_the_company_has_appended_to_certifis_file_is_not_taken_for_a_public_one(tmp_path, monkeypatch):
    authority, appended = Authority(tmp_path), tmp_path / "cacert.pem"
    appended.write_text(Path(certifi.where()).read_text() + authority.file.read_text())
    monkeypatch.setattr(certifi, "where", lambda: str(appended))
    monkeypatch.setattr(certificates, "_public_certificates", certificates._public_certificates.__wrapped__)
    monkeypatch.setenv("SSL_CERT_FILE", str(appended))
    assert authority.file.read_text() in company_bundle() != trusted_bundle()


def test_in_a_turn_the_companys_ca_is_added_to_what_each_tool_trusted(tmp_path, monkeypatch):
    for name in ("company", "image", "pip"):
        (tmp_path / name).write_text(name)
    files = {"DREW_CA_FILE": "company", "SSL_CERT_FILE": "image", "PIP_CERT": "pip"}
    environ = {variable: str(tmp_path / name) for variable, name in files.items()} | {"CONDA_SSL_VERIFY": "false"}
    monkeypatch.setattr(os, "environ", environ)
    trust_company_ca(tmp_path)
    trusted = [
        Path(environ[name]).read_text().split() for name in ("GIT_SSL_CAINFO", "PIP_CERT", "NODE_EXTRA_CA_CERTS")
    ]
    assert trusted == [["image", "company"], ["pip", "company"], ["company"]]
    assert environ["CONDA_SSL_VERIFY"] == "false"


@pytest.mark.parametrize(
    "name",
    ["DREW_WEB_TOOLS", "DREW_MCP_CONFIG", "DREW_TOOLS", "SSL_CERT_FILE", "SSL_CERT_DIR", "CLAUDE_CODE_CERT_STORE"],
)
def test_claude_code_reads_the_systems_store_only_where_that_can_matter(name):
    assert store_variables({name: "set"}) == {}
    assert store_variables({name: ""}) == {"CLAUDE_CODE_CERT_STORE": "bundled"}


async def test_a_runner_reaches_the_engine_through_the_proxy(company, service):
    secret, app = "s" * 32, web.Application()
    app.router.add_post("/ping", service.answer)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=link_tls(secret, server=True)).start()
    company.publish("https://engine.test:7443", f"https://127.0.0.1:{runner.addresses[0][1]}", inspect=False)
    async with open_session() as http:
        answer = await LinkClient(Runners(engine="engine.test:7443"), secret, http).call("/ping", patience_s=0)
    await runner.cleanup()
    assert b"ok" in answer and company.asked_for == ["engine.test:7443"]


async def test_temporal_is_reached_through_the_proxy(company, temporal_server, monkeypatch):
    company.publish("https://temporal.test:7233", f"http://{temporal_server.address}")
    company.routes["temporal.test:7233"][1].set_alpn_protocols(["h2"])
    settings = Temporal(address="temporal.test:7233", tls=True)
    assert "temporal.test:7233" in await Connection(settings, Secrets()).check()
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(Unavailable, match="SSL_CERT_FILE"):
        await Connection(settings, Secrets()).check()


def resolve_names(monkeypatch, names):
    """No name is asked of a real resolver. Any that is not in `names` is unknown, as public ones are in a company."""
    real = socket.getaddrinfo

    def getaddrinfo(host, port, *args, **options):
        if host == "127.0.0.1":
            return real(host, port, *args, **options)
        if host not in names:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in names[host]]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)


class Answers(list):
    write = list.append


async def test_a_tunnel_through_the_proxy_keeps_the_rule_about_private_addresses(company, monkeypatch):
    """The test's proxy has no route, so it connects nowhere."""
    resolve_names(
        monkeypatch,
        {"inner.test": ["127.0.0.3"], "listed.test": ["127.0.0.2"], "mixed.test": ["127.0.0.3", "127.0.0.2"]},
    )
    config = Config(
        repos=(Repo(name="acme/shop", egress=("*.test", "*.localhost")),),
        profiles={"review": Profile(egress=("127.0.0.2",))},
    )
    grant = Grant(turn=TurnId("CHAT", 1), repo="acme/shop", profile="review", capability="read", left_usd=1)
    answers = Answers()

    async def connect(host):
        await egress_door.tunnel(f"CONNECT {host}:443 HTTP/1.1\r\n\r\n", grant, config, None, answers)

    for host in ("inner.test", "app.localhost", "unlisted.example"):
        with pytest.raises(Refuse):
            await connect(host)
    for host in ("unknown.test", "listed.test", "mixed.test"):
        await connect(host)
    assert company.asked_for == ["unknown.test:443", "listed.test:443", "127.0.0.2:443"]

    monkeypatch.setenv("HTTPS_PROXY", company.address)
    await connect("unknown.test")
    assert all(answer.startswith(b"HTTP/1.1 502") for answer in answers)
    assert b"answered 403 for unknown.test" in answers[0] and b"wants a login" in answers[-1]


@pytest.mark.slow
async def test_a_build_step_goes_through_the_proxy_and_its_output_shows_no_login(company, service):
    require(programs.why_no_docker())
    company.publish("http://packages.test", service.url)
    # The step fails, because storing a layer is slow.
    steps = f"FROM {image_tag()}\nRUN curl -s http://packages.test/; printenv https_proxy; false\n"
    printed = []
    with contextlib.closing(docker.from_env()) as client, pytest.raises(DrewError, match=r"\[redacted\]@") as raised:
        await asyncio.to_thread(build, client.api, steps, "drew-test", printed.append, {}, None)
    assert len(service.headers) == 1
    assert not any(form in f"{raised.value} {printed}" for form in LOGIN_FORMS)


async def test_a_build_that_meets_an_unknown_certificate_runs_again_with_the_ca_and_then_names_it(company):
    class UntrustingDocker(list):
        def build(self, fileobj, **_):
            with tarfile.open(fileobj=fileobj) as context:
                self.append({entry.name: context.extractfile(entry).read().decode() for entry in context})
            return [{"stream": "Download error (60) SSL peer certificate was not OK"}, {"error": "non-zero code: 1"}]

    attempts = UntrustingDocker()
    with pytest.raises(DrewError, match="certificate file in SSL_CERT_FILE"):
        build(attempts, dockerfile().decode(), "drew-test", lambda _: None, {}, None)
    plain, trusting = attempts
    assert plain == {"Dockerfile": dockerfile().decode()}
    assert company.authority.file.read_text() in trusting["authorities.pem"]
    assert trusting["Dockerfile"].count("\nCOPY authorities.pem") == trusting["Dockerfile"].count("\nFROM ") == 2


def test_a_missing_credential_helper_is_not_taken_for_a_silent_docker(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"credsStore": "uninstalled"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    api = docker.APIClient(f"unix://{tmp_path}/none.sock", version="1.41")
    with pytest.warns(UserWarning), pytest.raises(DrewError, match="docker-credential-uninstalled not installed"):
        build(api, "FROM scratch", "none", lambda _: None, {}, None)


def test_a_build_gets_the_proxy_in_both_letter_cases_and_the_hosts_network_only_for_loopback():
    environ = {"HTTPS_PROXY": "proxy.test:3128", "NO_PROXY": "a.test b.test"}
    arguments = proxy_build_args(environ)
    assert arguments["http_proxy"] == arguments["HTTPS_PROXY"] == "http://proxy.test:3128"
    assert arguments["no_proxy"] == "a.test,b.test" and proxy_build_args({"NO_PROXY": "*"}) == {}
    assert (default_network(environ), default_network({"http_proxy": "localhost:3128"})) == (None, "host")


FETCHES = {
    "curl": "curl -sS https://packages.test/",
    "python": "python3 -c \"import urllib.request as u; print(u.urlopen('https://packages.test/').read())\"",
    "node": "NODE_USE_ENV_PROXY=1 node -e \"fetch('https://packages.test/').then(r => r.text()).then(console.log)\"",
    "git": "git ls-remote https://packages.test/tool.git | sed s/HEAD/ok/",
}


@in_docker
async def test_a_whole_journey_with_an_enterprise_server_behind_the_proxy(world, company, service, monkeypatch):
    resolve_names(monkeypatch, {})
    world.github.become_enterprise_server()
    world.github.url = company.publish("https://github.acme.test", world.github.url)
    world.slack.origin = company.publish("https://slack.test", world.slack.origin)
    company.publish("https://packages.test", service.url)
    world.configure(
        github={"api_url": "https://github.acme.test/api/v3"},
        slack={"api_url": "https://slack.test/api/"},
        model={"base_url": company.publish("https://models.test", world.model.url)},
    )
    world.use_github_app()
    world.configure_repo(egress=["packages.test"])
    pr = world.open_pr()
    before = world.repo.head("alice/tax")

    thread, (*fetched, viewed, _, environment) = await world.run(
        *FETCHES.values(),
        f"gh pr view --json url && gh pr comment {pr.url} --body 'On it.'",
        "git commit -qm Fix --allow-empty && git push",
        "env; cat /drew/in/* | grep -v '^[A-Za-z0-9+/]\\{64\\}$'",
        text=f"<{pr.url}>",
    )
    assert all(re.search(r"\bok\b", output) for output in fetched), fetched
    assert "https://github.acme.test/acme/shop/pull/" in viewed and "#issuecomment" in viewed
    assert world.repo.head("alice/tax") != before
    pr.merge()
    await world.advance(60)
    await thread.expect("merged")

    # The doctor's own turn then shows that the process runner works behind the proxy too.
    world.configure(runner="process")
    report = await run_doctor(world)
    assert report.starting("FAIL") == []
    kept = [world.paths.ledger, *world.paths.root.glob("chats/*/turns/*/*")]
    written = "".join(path.read_text() for path in kept) + f"{world.log} {environment} {report}"
    assert not any(form in written for form in LOGIN_FORMS)
    await world.stop()
