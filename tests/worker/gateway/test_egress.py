"""Which hosts a turn reaches. tests/worker/network reaches them from a container."""

import re

import pytest
from aiohttp import web

from drew.permissions.egress import is_listed, is_public, reachable_addresses
from tests.conftest import with_light_cli
from tests.standins.server import serve


@pytest.mark.parametrize(
    ("host", "port", "listed"),
    [
        ("index.example", 443, True),
        ("INDEX.example.", 443, True),
        ("index.example", 22, False),
        ("evil-index.example", 443, False),
        ("index.example.evil.test", 443, False),
        ("a.b.cdn.example", 443, True),
        ("cdn.example", 443, False),
        ("evilcdn.example", 443, False),
        ("db.example", 5432, True),
        ("db.example", 443, False),
    ],
)
def test_which_hosts_a_list_covers(host, port, listed):
    assert is_listed(host, port, ["index.example", "*.cdn.example", "db.example:5432"]) == listed


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.1.2.3",
        "192.168.0.1",
        "169.254.169.254",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fe80::1%eth0",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
    ],
)
def test_a_private_address_is_known_in_any_form(address):
    assert not is_public(address)


def test_a_private_address_is_reachable_only_if_the_profile_lists_that_very_address():
    assert reachable_addresses(["10.0.0.1", "93.184.216.34"], 443, ["internal.example", "*.0.1"]) == ["93.184.216.34"]
    assert reachable_addresses(["10.0.0.1", "10.0.0.2"], 443, ["10.0.0.2"]) == ["10.0.0.2"]


@pytest.fixture
async def port():
    async def hello(_):
        return web.Response(text="a package")

    app = web.Application()
    app.router.add_get("/", hello)
    runner, url = await serve(app)
    yield int(url.rpartition(":")[2])
    await runner.cleanup()


def fetch(host, port):
    return f"curl -sSv --noproxy '' --proxytunnel http://{host}:{port}/ 2>&1"


@pytest.mark.usefixtures("curl")
@with_light_cli
async def test_a_refusal_names_the_host_and_the_key(world, port):
    world.configure_repo(egress=[f"localhost:{port}"])
    _, (unlisted, private) = await world.run(fetch("127.0.0.1", port), fetch("localhost", port))
    assert f"127.0.0.1:{port} is not allowed" in unlisted and "`egress` of acme/shop" in unlisted
    assert "localhost is the private address" in private and "`profiles.review.egress`" in private
    assert "a package" not in unlisted + private
    assert world.turns[0].transcript.count('"subtype":"drew_refusal"') == 2


@pytest.mark.usefixtures("curl")
@with_light_cli
async def test_a_turn_and_its_setup_reach_listed_hosts_and_setup_runs_once_with_a_write_turns_time_limit(world, port):
    world.configure_repo(setup=f"{fetch('127.0.0.1', port)} >> ~/installed\necho ran $DREW_SETUP_TIMEOUT_S >> ~/runs")
    world.configure_repo(egress=[f"localhost:{port}"])
    egress = {"review": {"egress": [f"127.0.0.1:{port}"]}}
    await world.start(chat_read_timeout_s=100, worker_timeout_s=900, profiles=egress)
    thread, _ = await world.run()
    _, [runs, installed, listed] = await world.run(
        "cat ~/runs", "cat ~/installed", fetch("localhost", port), thread=thread
    )
    assert re.fullmatch(r"ran 900(\.0)?", runs) and "a package" in installed and "a package" in listed
