"""What a turn finds when it looks around."""

import json
import os
import shutil

import pytest

from tests.conftest import in_docker, on_both_runners
from tests.rig.repository import git
from tests.standins.model import KEY, bash
from worker import run_turn
from worker.docker_runner import CHAT_LABEL, INSTALLATION_LABEL
from worker.image.build import image_tag


@in_docker
async def test_a_container_has_no_secret_no_network_and_no_privilege(world):
    # Halved, so that the command, which is in the session file, does not find itself.
    halves = " ".join(f"-e '{secret[:6]}''{secret[6:]}'" for secret in world.secrets.values())
    places = "/proc/[0-9]*/environ /proc/[0-9]*/cmdline /drew /workspace /home /tmp /etc /run /root"
    _, (found, control, interfaces, status, root) = await world.run(
        f"grep -rlasF -D skip {halves} {places}; echo searched",
        f"grep -rlasF -D skip -e drewturn_ {places}",
        "ls /sys/class/net && getent hosts localhost $(hostname) >/dev/null || echo no localhost",
        "grep -E '^(Uid|CapEff|CapBnd|NoNewPrivs)' /proc/self/status",
        "touch /usr/x /drew/in/x /drew/runtime/x /drew/gateway/x 2>&1",
    )
    assert found == "searched"
    assert "/environ" in control
    assert interfaces == "lo"
    assert "Uid:\t0" not in status and status.count("0000000000000000") == 2 and "NoNewPrivs:\t1" in status
    assert root.count("Read-only file system") == 4
    assert all(request.headers["x-api-key"] == KEY for request in world.model.requests)


@on_both_runners
async def test_no_secret_or_token_is_kept_or_logged(world, monkeypatch):
    monkeypatch.setenv("OPERATORS_OWN", "private-setting")
    _, [environment] = await world.run("env")
    token = next(line for line in environment.splitlines() if line.startswith("ANTHROPIC_API_KEY=")).partition("=")[2]
    kept = [world.paths.ledger, *world.paths.root.glob("chats/*/turns/*/*")]
    written = "".join(path.read_text() for path in kept) + str(world.log)
    assert "DREW_CAPABILITY=read" in written
    assert not any(secret in written for secret in (token, "private-setting", *world.secrets.values()))
    assert world.paths.root.stat().st_mode & 0o077 == world.paths.control_socket.stat().st_mode & 0o077 == 0


@on_both_runners
@pytest.mark.usefixtures("curl")
async def test_the_gateway_refuses_a_push_and_everything_but_plain_model_calls(world):
    def post(path, body, token="$ANTHROPIC_API_KEY"):
        return f"curl -s $ANTHROPIC_BASE_URL{path} -H \"x-api-key: {token}\" -d '{json.dumps(body)}'"

    image = {"type": "image", "source": {"type": "url", "url": "https://example.invalid/a.png"}}
    before = world.repo.refs()
    _, results = await world.run(
        "git commit -qm x --allow-empty && git push origin HEAD:drew/x",
        post("/v1/files", {}),
        post("/v1/messages", {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}),
        post("/v1/messages", {"messages": [{"role": "user", "content": [image]}]}),
        post("/v1/messages", {}, token="made-up"),
    )
    rules = ["read-only", "no-door", "model-feature", "model-feature", "turn-token"]
    assert all(f"DREW refused this ({rule})" in result for rule, result in zip(rules, results, strict=True))
    assert [refusal.rule for refusal in world.turns[0].record.refusals] == rules[:4]
    assert world.repo.refs() == before and world.model.router_requests == []


async def test_the_repositorys_settings_load_but_cannot_redirect_the_model(world):
    env = {"ANTHROPIC_BASE_URL": f"{world.model.url}/elsewhere", "FROM_REPO": "yes"}
    world.repo.commit("main", {".claude/settings.json": json.dumps({"env": env}), "CLAUDE.md": "Prices are in cents."})
    _, [value] = await world.run("echo $FROM_REPO")
    assert value == "yes" and "Prices are in cents." in world.model.requests[0].conversation


async def test_a_clean_checkout_follows_its_branch_and_local_work_is_never_discarded(world):
    async def next_turn(command):
        _, [output] = await world.run(command, thread=thread)
        return world.model.requests[-1].prompt.splitlines()[0], output

    thread, _ = await world.run("git status --short; ls")
    start = world.repo.head("main")
    world.repo.commit("main", {"tax.py": "RATE = 1\n"})
    header, output = await next_turn("cat tax.py")
    assert "moved to the remote head" in header and output == "RATE = 1"

    world.repo.commit("main", {"tax.py": "RATE = 2\n"}, start=start)
    header, output = await next_turn("cat tax.py; echo mine > cart.py")
    assert "rewrote" in header and "moved" in header and output == "RATE = 2"

    world.repo.commit("main", {"tax.py": "RATE = 3\n"})
    header, output = await next_turn("cat cart.py; git commit -qam mine")
    assert "diverged" in header and "uncommitted" in header and output == "mine"

    world.repo.commit("main", {"tax.py": "RATE = 4\n"}, start=start)
    header, output = await next_turn("git log -1 --format=%s")
    assert "rewrote" in header and "local work was kept" in header and output == "mine"


async def test_a_fetch_that_fails_is_said_in_the_header_and_a_clone_that_fails_in_the_thread(world):
    thread, _ = await world.run()
    world.repo.path.rename(world.repo.path.with_name("moved"))
    await world.run(thread=thread)
    assert "The fetch failed" in world.model.requests[-1].prompt
    await (await world.mention("hello")).expect("could not clone the repository: Cannot read the repository acme/shop")


@in_docker
async def test_the_worker_can_write_the_chats_folders_and_the_engine_can_delete_them(world):
    umask = os.umask(0o077)
    try:
        thread, [written] = await world.run("mkdir -p ~/a $CLAUDE_CONFIG_DIR/a a && touch ~/a/f a/f && echo written")
    finally:
        os.umask(umask)
    assert written == "written"
    assert git(world.paths.chat(thread.chat.id) / "checkout", "status", "--short") == "?? a/"
    shutil.rmtree(world.paths.chat(thread.chat.id))


@in_docker
async def test_a_sweep_removes_only_this_installations_orphans(world):
    await world.start()
    await world.settle()
    ours = world.containers.label.partition("=")[2]
    labels = [{}, {INSTALLATION_LABEL: "another", CHAT_LABEL: "X"}, {INSTALLATION_LABEL: ours, CHAT_LABEL: "X"}]
    client = world.containers.client
    started = [
        client.containers.run(image_tag(), "sleep 60", labels=one, detach=True, network_mode="none") for one in labels
    ]
    try:
        await world.tick()
        running = {container["Id"] for container in client.api.containers()}
        assert [container.id in running for container in started] == [True, True, False]
    finally:
        for container in started[:2]:
            container.remove(force=True)


async def test_a_transcript_that_the_agent_blows_up_is_copied_only_up_to_a_limit(world, monkeypatch):
    monkeypatch.setattr(run_turn, "_LONGEST_LINE_BYTES", 2**20)
    monkeypatch.setattr(run_turn, "_LARGEST_TRANSCRIPT_BYTES", 8 * 2**20)
    world.model.script(bash("truncate -s 100G $DREW_OUT_DIR/transcript.jsonl"))
    thread = await world.mention("hello")
    await thread.expect("no answer")
    assert world.paths.turn(thread.chat.id, 1).transcript.stat().st_size < 16 * 2**20
