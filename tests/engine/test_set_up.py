"""`drew init` and `drew doctor`."""

import asyncio
import html
import json
import re
from urllib.parse import unquote

import pytest

from drew.config_file import load_config
from drew.manifests import GITHUB_PERMISSIONS
from tests.conftest import in_docker, on_both_runners
from tests.rig import toml
from tests.rig.world import World

LOCK = '{"funding": {"url": "https://donate.example"}, "resolved": "https://npm.corp.example/a/-/a-1.tgz"}'


@pytest.fixture
def fresh(world):
    world.repo.commit("main", {"web/package-lock.json": LOCK, "go.sum": ""})
    world.config_file.unlink()
    return ("init", "--git-url", str(world.repo.path), "--github-api-url", world.github.url)


async def test_init_by_flags_writes_a_config_that_loads_and_proposes_hosts_without_allowing_them(world, fresh):
    flags = (*fresh, "--repo", "https://github.com/acme/shop/pulls", "--channel", "#eng", "--dms")
    ran = await world.drew(*flags)
    config = load_config(world.config_file)
    assert (config.repos[0].name, config.repos[0].egress, config.slack.channels) == ("acme/shop", (), ("#eng",))
    assert '# egress = ["npm.corp.example"]' in world.config_file.read_text() and "go.sum names no host" in ran.out
    manifest = json.loads(unquote(re.search(r"manifest_json=(\S+)", ran.out)[1]))
    assert manifest == json.loads((await world.drew("init", "--slack-manifest", "--dms")).out)
    assert "im:history" in manifest["oauth_config"]["scopes"]["bot"]

    written = world.config_file.read_text()
    assert "--force" in (await world.drew(*flags)).err and world.config_file.read_text() == written
    world.config_file.write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", written))
    assert load_config(world.config_file).repos[0].egress == ("npm.corp.example",)


async def test_init_by_questions_makes_the_app_and_leaves_a_set_up_that_the_doctor_passes(world, fresh):
    keys, world.secrets = world.secrets, {}
    world.github.manifest_codes.add("c0de")
    process = await world.spawn(*fresh, "--ask")
    tokens = [keys[name] for name in ("ANTHROPIC_API_KEY", "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN")]
    process.stdin.write("\n".join(["acme/shop", "#eng", *tokens, "y", "y", ""]).encode())
    await asyncio.wait_for(process.stdout.readuntil(b"Then paste"), 30)
    page = html.unescape((world.folder / "create-github-app.html").read_text())
    assert json.loads(re.search(r'value="(\{.*\})"', page)[1])["default_permissions"] == GITHUB_PERMISSIONS
    state = re.search(r"/organizations/acme/settings/apps/new\?state=(\w+)", page)[1]
    out, _ = await process.communicate(f" https://github.com/settings/apps?code=c0de&state={state}\n\ny\n".encode())

    config = load_config(world.config_file)
    assert (config.github.app_id, config.repos[0].egress) == (world.github.app_id, ("npm.corp.example",))
    assert {path.stat().st_mode & 0o777 for path in (world.folder / "secrets").iterdir()} == {0o600}
    assert not any(token in world.config_file.read_text() + out.decode() for token in tokens)
    stand_ins = toml.dumps({key: world.config[key] for key in ("runner", "claude_path", "model")})
    written = world.config_file.read_text().replace("[slack]", f'[slack]\napi_url = "{world.slack.api_url}"')
    world.config_file.write_text(stand_ins + written)
    assert (await world.drew("doctor")).out.endswith("All is well.\n")


@on_both_runners
async def test_the_doctor_runs_setup_beside_a_working_engine_and_names_what_is_not_supported(world):
    files = {".gitmodules": "", ".gitattributes": "*.psd filter=lfs", ".github/workflows/ci.yml": "a:\n  services:\n"}
    world.repo.commit("main", files)
    world.configure_repo(setup="test -e cart.py")
    held = world.model.hold()
    thread = await world.mention("hello")
    await held.reached()
    ran = await world.drew("doctor")
    assert ran.code == 0 and all(word in ran.out for word in ("ran `setup`", "submodules", "Git LFS", "services"))
    assert len(world.model.requests) == 1 and not list(world.paths.root.glob("doctor-*"))
    held.release("Undisturbed.")
    await thread.expect("Undisturbed.")


def failures(ran):
    assert ran.code == 1
    return [line for line in ran.out.splitlines() if line.startswith("FAIL")]


def without_permission(world):
    world.use_github_app()
    world.github.app_permissions["pull_requests"] = "read"


def not_installed(world):
    world.use_github_app()
    world.github.installed.clear()


def not_in_channel(world):
    world.slack.add_channel("C0000000002", "ops", member=False)
    world.configure(slack={"channels": ["#ops"]})


def no_docker(world):
    world.configure(runner="docker")
    world.secrets["DOCKER_HOST"] = f"unix://{world.folder}/none.sock"


FAULTS = {
    "bot token": (
        lambda w: w.secrets.update(SLACK_BOT_TOKEN="xoxb-no"),
        "rejected SLACK_BOT_TOKEN",
        "OAuth & Permissions",
    ),
    "app token": (
        lambda w: w.secrets.update(SLACK_APP_TOKEN="xapp-no"),
        "rejected SLACK_APP_TOKEN",
        "connections:write",
    ),
    "github token": (lambda w: w.secrets.update(GITHUB_TOKEN="ghp_no"), "rejected GITHUB_TOKEN", "has not expired"),
    "scope": (lambda w: w.slack.scopes.remove("files:read"), "lacks files:read", "reinstall"),
    "channel": (not_in_channel, "#ops: DREW is not in it", "/invite @drew"),
    "not installed": (not_installed, "not installed on acme/shop", "Install it"),
    "permission": (without_permission, "pull_requests: write", "App's settings"),
    "docker": (no_docker, "Docker does not answer", "Start it"),
    "setup": (
        lambda w: w.configure_repo(setup="curl -sS https://index.invalid/"),
        "index.invalid is not allowed",
        "`egress`",
    ),
}


@pytest.mark.parametrize(("spoil", "cause", "fix"), FAULTS.values(), ids=FAULTS)
@pytest.mark.usefixtures("curl")
async def test_the_doctor_names_the_cause_and_the_fix(world, spoil, cause, fix):
    spoil(world)
    [failure] = failures(await world.drew("doctor"))
    assert cause in failure and fix in failure


async def test_the_doctor_sees_a_second_engine_on_the_same_slack_app(world, tmp_path):
    (tmp_path / "laptop").mkdir()
    async with World(tmp_path / "laptop", "process") as laptop:
        await laptop.start(slack={"api_url": world.slack.api_url}, wait_for_slack=False)
        await world.slack.connected()
        [failure] = failures(await world.drew("doctor"))
    assert "1 other engine(s) use this Slack app" in failure and "an app of its own" in failure


@in_docker
async def test_the_doctor_sees_a_stale_image(world, tmp_path):
    newer = "import worker.image.build as build; build.dockerfile = lambda: b'the next release'"
    (tmp_path / "sitecustomize.py").write_text(newer)
    [failure] = failures(await world.drew("doctor", env={"PYTHONPATH": str(tmp_path)}))
    assert "is stale" in failure and "drew image build" in failure

    api, tag = world.containers.client.api, f"drew-test-{world.paths.installation}"
    api.import_image_from_data(bytes(1024), repository=tag)
    try:
        world.configure_repo(image=tag)
        [failure] = failures(await world.drew("doctor"))
    finally:
        api.remove_image(tag)
    assert "is stale" in failure and "Build it again" in failure


async def test_version_and_completion(world):
    assert re.fullmatch(r"drew \d+\.\d+\.\d+\n", (await world.drew("--version")).out)
    asking = {"_DREW_COMPLETE": "complete_bash", "COMP_WORDS": "drew st", "COMP_CWORD": "1"}
    assert sorted((await world.drew(env=asking)).out.split()) == ["status", "stop"]
