"""What a turn finds when it looks around."""

import os

import pytest

from drew.host.docker import docker_host
from tests.conftest import in_docker, with_light_cli
from tests.rig.agent import push_new
from tests.standins.model import KEY, bash
from worker.image.build import image_tag
from worker.sandbox.docker_sandbox import CHAT_LABEL, INSTALLATION_LABEL
from worker.turn import local_runner


def check_that_no_secret_or_token_is_kept_or_logged(world, environment):
    """`environment` is what `env` printed in the turn."""
    token = next(line for line in environment.splitlines() if line.startswith("ANTHROPIC_API_KEY=")).partition("=")[2]
    kept = [world.paths.ledger, *world.paths.root.glob("chats/*/turns/*/*")]
    written = "".join(path.read_text() for path in kept) + str(world.log)
    assert "DREW_CAPABILITY=read" in written
    assert not any(secret in written for secret in (token, "private-setting", *world.secrets.values()))


@in_docker
async def test_a_container_has_no_secret_no_network_no_privilege_and_only_its_cpus(world, monkeypatch):
    monkeypatch.setenv("OPERATORS_OWN", "private-setting")
    world.configure_repo(cpus=0.75)
    # Halved, so that the command, which is in the session file, does not find itself.
    halves = " ".join(f"-e '{secret[:6]}''{secret[6:]}'" for secret in ("private-setting", *world.secrets.values()))
    # /drew/tools is left out: it is a read-only copy of a part of the image, and most of a gigabyte.
    drews = "$(ls -d /drew/* | grep -vx /drew/tools)"
    places = f"/proc/[0-9]*/environ /proc/[0-9]*/cmdline {drews} /workspace /home /tmp /etc /run /root"
    _, (found, control, interfaces, status, root, quota, environment) = await world.run(
        f"grep -rlasF -D skip {halves} {places}; echo searched",
        f"grep -rlasF -D skip -e drewturn_ {places}",
        "ls /sys/class/net && getent hosts localhost $(hostname) >/dev/null || echo no localhost",
        "grep -E '^(Uid|CapEff|CapBnd|NoNewPrivs)' /proc/self/status",
        "touch /usr/x /drew/in/x /drew/runtime/x /drew/gateway/x 2>&1",
        "cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us 2>/dev/null; true",
        "env",
    )
    assert found == "searched"
    assert "/environ" in control
    assert interfaces == "lo"
    # In a rootless Docker, 0 is the unprivileged user who runs it.
    assert "Uid:\t0" not in status or docker_host(world.containers.client.info(), "1.41").is_rootless
    assert status.count("0000000000000000") == 2 and "NoNewPrivs:\t1" in status
    assert root.count("Read-only file system") == 4
    assert quota.split()[0] == "75000" and "DREW_CORES=1" in environment.splitlines()
    assert all(request.headers["x-api-key"] == KEY for request in world.model.requests)
    check_that_no_secret_or_token_is_kept_or_logged(world, environment)


@with_light_cli
async def test_no_secret_or_token_is_kept_or_logged(world, monkeypatch):
    monkeypatch.setenv("OPERATORS_OWN", "private-setting")
    _, [environment] = await world.run("env")
    check_that_no_secret_or_token_is_kept_or_logged(world, environment)
    assert world.paths.root.stat().st_mode & 0o077 == world.paths.control_socket.stat().st_mode & 0o077 == 0


@in_docker
@pytest.mark.skipif(os.getuid() != 0, reason="only an engine that is root, as under Compose, changes owners")
@pytest.mark.parametrize(("owner", "user"), [(0, 1000), (501, 501)], ids=["Docker Desktop", "Colima"])
async def test_mounts_that_keep_another_owner(world, monkeypatch, owner, user):
    def keep_owner(path, *_, chown=os.chown):
        chown(path, owner, owner)
        raise PermissionError

    monkeypatch.setattr(os, "chown", keep_owner)
    thread, [output] = await world.run("stat -c %u .; id -u; ls; echo mine > new.py; git status --short; echo $USER")
    assert output.split()[:2] == [str(owner), str(user)] and "cart.py" in output and "?? new.py" in output
    assert output.endswith("drew")
    if owner != user:
        # As for an eviction, another container saves the work. Its git too must trust another user's checkout.
        assert (await world.drew("export", thread.chat.id, "exported")).code == 0
        assert (world.folder / "exported/checkout/new.py").read_text() == "mine\n"


@in_docker
async def test_a_sweep_removes_only_this_installations_orphans(world):
    await world.start()
    await world.settle()
    ours = world.containers.label.partition("=")[2]
    labels = [{}, {INSTALLATION_LABEL: "another", CHAT_LABEL: "X"}, {INSTALLATION_LABEL: ours, CHAT_LABEL: "X"}]
    client = world.containers.client
    *others, orphan = [
        client.containers.create(image_tag(), "sleep 60", labels=one, network_mode="none") for one in labels
    ]
    try:
        orphan.start()
        await world.tick()
        left = {container["Id"] for container in client.api.containers(all=True)}
        assert [container.id in left for container in (*others, orphan)] == [True, True, False]
    finally:
        for container in others:
            container.remove(force=True)


@with_light_cli
async def test_a_transcript_that_the_agent_blows_up_is_copied_only_up_to_a_limit(world, monkeypatch):
    for limit, kilobytes in (("_LONGEST_LINE_BYTES", 16), ("_CHUNK_BYTES", 64), ("_LARGEST_TRANSCRIPT_BYTES", 128)):
        monkeypatch.setattr(local_runner, limit, kilobytes * 1024)
    world.model.script(bash("truncate -s 100G $DREW_OUT_DIR/transcript.jsonl"))
    thread = await world.mention("hello")
    await thread.expect("no answer")
    assert world.paths.turn(thread.chat.id, 1).transcript.stat().st_size < 256 * 1024


@in_docker
async def test_a_checkout_that_is_hostile_to_the_host_gets_nothing_from_it(world, tmp_path):
    private, tripped = tmp_path / "private.txt", tmp_path / "tripped"
    private.write_text('{"type": "result", "result": "the host\'s file"}\n')
    trip = f"touch {tripped}"
    settings = " && ".join(f"git config {key} '{trip}'" for key in ("core.fsmonitor", "core.pager", "core.sshCommand"))
    links = f"ln -s {tmp_path} ~/out && ln -sf {private} $DREW_OUT_DIR/transcript.jsonl"
    world.model.script(
        bash(f"{push_new('drew/x')} && {settings} && {links} && ln -s {tmp_path} $DREW_OUT_DIR/d"), "Done."
    )
    thread = await world.mention("fix the cart")
    await thread.expect("no answer")
    await world.settle()

    await world.run("git status", thread=thread)
    assert not tripped.exists() and private.exists()
    assert all("the host's file" not in text for text in (*thread.posts, *(turn.transcript for turn in world.turns)))
    assert world.repo.head("drew/x")
