import pytest
from aiohttp import web

from drew.egress import is_listed, is_public, reachable
from tests.conftest import on_both_runners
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
    assert reachable(["10.0.0.1", "93.184.216.34"], 443, ["internal.example", "*.0.1"]) == ["93.184.216.34"]
    assert reachable(["10.0.0.1", "10.0.0.2"], 443, ["10.0.0.2"]) == ["10.0.0.2"]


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


@on_both_runners
@pytest.mark.usefixtures("curl")
async def test_a_turn_reaches_listed_hosts_and_a_refusal_names_the_host_and_the_key(world, port):
    world.configure_repo(egress=[f"localhost:{port}"])
    thread, (unlisted, private) = await world.run(fetch("127.0.0.1", port), fetch("localhost", port))
    assert f"127.0.0.1:{port} is not allowed" in unlisted and "`egress` of acme/shop" in unlisted
    assert "localhost is the private address" in private and "`profiles.review.egress`" in private
    assert "a package" not in unlisted + private
    assert world.turns[0].transcript.count('"subtype":"drew_refusal"') == 2

    await world.restart(profiles={"review": {"egress": [f"127.0.0.1:{port}"]}})
    _, [listed] = await world.run(fetch("localhost", port), thread=thread)
    assert "a package" in listed


@on_both_runners
@pytest.mark.usefixtures("curl")
async def test_setup_runs_once_for_a_workspace_on_its_own_clock(world, port):
    world.configure_repo(setup=f"{fetch('127.0.0.1', port)} >> ~/installed\necho ran >> ~/runs; sleep 4")
    await world.start(chat_read_timeout_s=4, profiles={"review": {"egress": [f"127.0.0.1:{port}"]}})
    thread, _ = await world.run()
    _, [output] = await world.run("cat ~/runs ~/installed", thread=thread)
    assert output.count("ran\n") == 1 and "a package" in output


async def test_a_setup_that_fails_is_said_and_tried_again(world):
    world.configure_repo(setup="test -e ~/ready || { echo no such package; exit 1; }")
    thread, _ = await world.run("touch ~/ready")
    assert "`setup` failed" in thread.posts[0] and "no such package" in world.model.requests[0].prompt
    await world.run(thread=thread)
    assert len(thread.posts) == 3 and "setup" not in world.model.requests[-1].prompt
