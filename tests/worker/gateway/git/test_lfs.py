"""Git LFS in real turns, with the real git-lfs."""

import hashlib

from tests.conftest import with_light_cli
from tests.rig.contents import IN_LFS, store
from tests.standins.github.lfs import pointer_to
from tests.worker.commands import run_commands
from tests.worker.gateway.github.test_gh import show_gh_the_host


def header_of(world):
    return world.model.requests[-1].prompt


def add(name, content):
    return f"printf {content} > {name} && git add -A && git commit -qm {name}"


async def check(world, table, **turn):
    thread, results = await run_commands(world, list(table), **turn)
    for ran in results:
        assert table[ran.command] in ran.output, (ran, header_of(world))
    return thread


@with_light_cli
async def test_files_are_fetched_and_only_those_of_an_allowed_push_are_uploaded(world, monkeypatch):
    # A host that is not loopback, as in real use: git-lfs then has to go by the proxy settings.
    show_gh_the_host(monkeypatch, "http://github.example")
    lfs = world.github.repo_state().lfs
    lfs.locks["art/locked.bin"] = "bob"
    files = {f"art/{name}.bin": lfs.add(name.encode()) for name in ("a", "locked", "excluded", "damaged")}
    lfs.objects[hashlib.sha256(b"damaged").hexdigest()] = b"dammage"
    lfsconfig = "[lfs]\nurl = git@github.example:acme/shop.git\nfetchexclude = excluded.bin\n"
    files |= {"art/.gitattributes": IN_LFS, "art/lost.bin": pointer_to(b"lost"), ".lfsconfig": lfsconfig}
    store(world.repo, {**files, "hooks/pre-push": "#!/bin/sh\necho the hook of the repository\n"})
    world.configure_repo(setup="git config core.hooksPath hooks")
    before = set(lfs.objects.values())
    fresh = "git switch -q --detach origin/main"
    table = {
        "cat art/a.bin; git status --short; echo .": "a.",
        "cat art/lost.bin art/excluded.bin art/damaged.bin | grep -c oid": "3",
        "GIT_TRACE=1 GIT_CURL_VERBOSE=1 git lfs pull -X '' -I art/excluded.bin 2>&1 | grep -ci signed": "0",
        "cat art/excluded.bin; git lfs locks": "excludedart/locked.bin\tbob",
        "git lfs lock art/a.bin": "not take or release",
        f"{add('art/b.bin', 'outside')} && git push origin HEAD:refs/heads/other": "outside this chat's write set",
        f"{fresh}; mkdir -p .github/workflows; touch .github/workflows/x.yml; {add('art/b.bin', 'refused')};"
        "git push origin HEAD:refs/heads/drew/w": "workflow",
        f"{fresh}; {add('art/locked.bin', 'over')} && git push origin HEAD:refs/heads/drew/l": "locked",
        f"{fresh}; git switch -qc drew/x; {add('art/b.bin', 'kept')}; git push --no-verify": "1 Git LFS object(s)",
        "git push; git status --short; echo .": "the hook of the repository",
        "ls hooks | wc -l": "1",
    }
    thread = await check(world, table, text="please add a tax")
    assert "only their pointers: art/damaged.bin, art/excluded.bin, art/lost.bin." in header_of(world)
    assert set(lfs.objects.values()) - before == {b"kept"} and not lfs.unverified
    assert world.repo.read("drew/x", "art/b.bin") == pointer_to(b"kept").strip()
    assert [name for name in world.repo.refs() if "drew/" in name] == ["refs/heads/drew/x"]
    assert "write-set" in (await world.drew("logs", thread.chat.id)).out
    assert not list(world.paths.root.glob("mirrors/acme/shop.git/lfs-uploads/*"))


async def check_export(world, thread, lfs):
    """By an operator who has git-lfs. It has the unpushed objects, and downloads nothing."""
    # What `git lfs install` writes.
    installed = world.folder / "operator.gitconfig"
    installed.write_text('[filter "lfs"]\nprocess = git-lfs filter-process\nrequired = true\n')

    ran = await world.drew("export", thread.chat.id, "out", env={"GIT_CONFIG_GLOBAL": str(installed)})
    checkout = world.folder / "out/checkout"
    assert ran.code == 0 and "git lfs pull" in ran.err, ran.err
    assert (checkout / "a.bin").read_text() == pointer_to(b"old") and len(lfs.downloads) == 1
    assert {file.read_text() for file in checkout.glob(".git/lfs/objects/*/*/*")} == {"committed", "loose"}


@with_light_cli
async def test_unpushed_objects_are_exported_and_outlast_the_checkout_and_a_spent_budget_costs_only_new_files(world):
    lfs = world.github.repo_state().lfs
    store(world.repo, {".gitattributes": IN_LFS, "a.bin": lfs.add(b"old")})
    await world.start(chat_max_workspaces=1)
    work = f"git switch -qc drew/x; {add('b.bin', 'committed')}; printf loose > c.bin"
    thread, _ = await world.run(work, text="please add a tax")
    await check_export(world, thread, lfs)

    store(world.repo, {"new.bin": lfs.add(b"new")})
    lfs.is_over_budget = True
    await check(world, {"cat a.bin": "old", f"{add('b.bin', 'read')}; git lfs push origin main": "no write access"})
    assert "pointers: new.bin. The cause: This repository exceeded its LFS budget" in header_of(world)

    lfs.is_over_budget = False
    restore = "git fetch -q $DREW_SAVED_DIR/*.bundle 'refs/*:refs/old/*' && git checkout -q old/saved/uncommitted"
    push = "git push -q origin HEAD:refs/heads/drew/x"
    await check(world, {f"{restore} && cat b.bin c.bin && {push}": "committedloose"}, thread=thread)
    assert set(lfs.objects.values()) == {b"old", b"new", b"committed", b"loose"} and len(lfs.downloads) == 2
