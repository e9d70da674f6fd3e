"""The start of a turn, with real git and no sandbox: where the checkout ends up, and what the header says of it."""

import itertools
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from tests.rig.contents import IN_LFS
from tests.rig.repository import Repository, git
from tests.standins.github.lfs import pointer_to
from worker.gateway.git.fetch_protocol import is_up_to_date
from worker.image import save
from worker.image.checkout.further import FurtherRepo, preparing
from worker.image.checkout.prepare import after_session_start_hook, git_settings, leave_to_agent, prepare_checkout
from worker.image.checkout.setup_command import is_setup_input, run_setup
from worker.image.checkout.survey import survey_checkout
from worker.image.supervisor import CannotGoOn, Supervisor

pytestmark = pytest.mark.slow

AT_HEAD = "It is at the remote head."
MOVED = "It was moved to the remote head."


def sh(command):
    done = subprocess.run(["/bin/sh", "-ec", command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def start_turn(branch="", survey=None):
    os.environ["DREW_BRANCH"] = branch
    return prepare_checkout(Supervisor(), {}, survey=survey).strip().removeprefix("[DREW] ")


def read(name):
    return Path(name).read_text()


def commit_raw(repo, files, branch="main"):
    """As GitHub's web editor and API do: with no regard for .gitattributes, or for what a mode allows."""
    entries = b""
    for name, content in files.items():
        if content is None:
            entries += b"D %s\n" % name.encode()
        elif isinstance(content, bytes):
            entries += b"M 100644 inline %s\ndata %d\n%s\n" % (os.fsencode(name), len(content), content)
        else:
            entries += f"M 160000 {content} {name}\n".encode()
    start = repo.head(branch) or repo.head("main")
    header = f"commit refs/heads/{branch}\ncommitter T <t@example.com> 1 +0000\ndata 0\nfrom {start}\n"
    subprocess.run(["git", "-C", repo.path, "fast-import", "--quiet"], input=header.encode() + entries, check=True)


def as_gateway(repo, listing):
    lines = subprocess.run(["git", "-C", repo.path, "show-ref", "--head"], capture_output=True).stdout.splitlines()
    return b"204" if is_up_to_date(listing, dict(line.split(b" ")[::-1] for line in lines)) else b"409", ""


@pytest.fixture
def repo(tmp_path, monkeypatch):
    repo = Repository(tmp_path)
    for folder in ("checkout", "home"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "checkout")
    environment = {
        "HOME": tmp_path / "home",
        "DREW_REMOTE": f"file://{repo.path}",
        "DREW_BRANCH": "",
        "DREW_GIT_NAME": "DREW",
        "DREW_GIT_EMAIL": "drew@example.com",
        "DREW_TIMEOUT_S": 20,
        "DREW_SETUP_TIMEOUT_S": 20,
        "DREW_DISK_BYTES": 2**30,
        "DREW_GIT_CONFIG": tmp_path / "gitconfig",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("GIT_CONFIG_COUNT", str(len(git_settings())))
    for index, (key, value) in enumerate(git_settings().items()):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{index}", key)
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{index}", value)
    monkeypatch.setattr("worker.image.checkout.remote.compare_refs", lambda _, listing: as_gateway(repo, listing))
    handler = signal.getsignal(signal.SIGTERM)
    yield repo
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def setup(monkeypatch):
    """The command runs here, and not in a sandbox of its own."""

    def run_here(supervisor):
        return {"error": supervisor.run_script(os.environ["DREW_SETUP"], most_chars=800)}

    monkeypatch.setattr("worker.image.checkout.setup_command.ask", run_here)
    return lambda command: monkeypatch.setenv("DREW_SETUP", command)


@pytest.fixture
def git_commands(monkeypatch):
    commands, capture = [], Supervisor.capture
    monkeypatch.setattr(Supervisor, "capture", lambda *args: commands.append(args[1]) or capture(*args))
    return commands


def test_a_turn_on_which_nothing_moved_runs_three_git_commands_or_one_after_a_wait(repo, setup, git_commands):
    setup("echo set up > cart.py")
    start_turn()
    git_commands.clear()
    assert AT_HEAD in start_turn()
    assert len(git_commands) == 3
    survey = survey_checkout(Supervisor())
    git_commands.clear()
    assert AT_HEAD in start_turn(survey=survey)
    assert len(git_commands) == 1


@pytest.mark.parametrize(
    "change",
    [
        "git update-ref -d refs/remotes/origin/fix",
        "git update-ref refs/remotes/origin/fix HEAD",
        "git tag --delete v1",
        "git remote set-url origin /nowhere",
        "chmod u+w .git/objects/pack/*; truncate -s 100 .git/objects/pack/*.pack",
    ],
)
def test_what_happens_to_the_checkout_during_a_wait_is_seen(repo, change):
    tip = repo.commit("fix", {"fix.py": ""})
    git(repo.path, "tag", "v1", "fix")
    start_turn()
    survey = survey_checkout(Supervisor())
    assert survey.holds()
    sh(f"{change}; echo edited > cart.py")
    assert not survey.holds() and "There are uncommitted changes." in start_turn(survey=survey)
    assert sh("git rev-parse origin/fix v1; git remote get-url origin").split() == [tip, tip, f"file://{repo.path}"]


def test_a_fetch_that_fails_is_said_in_the_headers_first_line(repo):
    start_turn()
    repo.path.rename(repo.path.with_name("moved"))
    assert "The fetch failed" in start_turn().splitlines()[0]


def test_an_edit_and_a_push_during_a_wait_are_seen(repo):
    start_turn()
    survey = survey_checkout(Supervisor())
    Path("cart.py").write_text("mine")
    repo.commit("main", {"cart.py": "theirs"})
    assert survey.holds() and "The remote also changed cart.py." in start_turn(survey=survey)


def test_the_remotes_refs_are_put_back_though_the_remote_has_not_moved(repo):
    changes = [
        "git update-ref -d refs/remotes/origin/fix",
        "git update-ref refs/remotes/origin/fix HEAD",
        "git update-ref refs/remotes/origin/made-up HEAD",
        "git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/fix",
        "git remote set-head origin --delete",
        "git update-ref --no-deref refs/remotes/origin/HEAD HEAD",
        "git tag --delete v1",
        "git tag --force v1 origin/fix",
    ]
    repo.commit("fix", {"fix.py": ""})
    git(repo.path, "tag", "v1", "main")
    start_turn()
    listing = "git for-each-ref --format='%(refname) %(objectname) %(symref)'"
    before = sh(listing)
    for change, waits in itertools.product(changes, (False, True)):
        assert sh(f"({change}) > /dev/null; {listing}") != before, change
        survey = survey_checkout(Supervisor()) if waits else None
        assert (start_turn(survey=survey), sh(listing)) == (f"Checkout: branch main. {AT_HEAD}", before), (
            change,
            waits,
        )


def test_a_lost_commit_of_another_branch_is_fetched_again_though_the_remote_has_not_moved(repo):
    start_turn()
    tip = repo.commit("fix", {"fix.py": "fixed"})
    start_turn()
    Path(".git/objects", tip[:2], tip[2:]).unlink()
    assert "was mended" in start_turn() and sh("git show origin/fix:fix.py") == "fixed"


def test_a_clean_checkout_follows_its_branch_and_local_work_is_never_discarded(repo):
    start_turn()
    start = repo.head("main")
    repo.commit("main", {"tax.py": "RATE = 1\n"})
    assert MOVED in start_turn() and read("tax.py") == "RATE = 1\n"

    repo.commit("main", {"tax.py": "RATE = 2\n"}, start=start)
    header = start_turn()
    assert "rewrote" in header and MOVED in header and read("tax.py") == "RATE = 2\n"

    Path("cart.py").write_text("mine")
    repo.commit("main", {"tax.py": "RATE = 3\n"})
    header = start_turn()
    assert "diverged" in header and "uncommitted" in header and read("cart.py") == "mine"

    sh("git commit -qam mine")
    repo.commit("main", {"tax.py": "RATE = 4\n"}, start=start)
    header = start_turn()
    assert "rewrote" in header and "local work was kept" in header and sh("git log -1 --format=%s") == "mine"


def test_any_name_that_git_allows_is_checked_out_followed_and_pushed_to(repo):
    names = ["-f", "v1", "cart.py", "origin/main", "refs/heads/main", "@", "(detached)", "Main", "FETCH_HEAD"]
    names += ["$(id),it's\"", "\u3000odd\u00a0spaces\u2028\u00a0", repo.head("main")]
    git(repo.path, "tag", "v1", "main")
    for name in names:
        git(repo.path, "update-ref", f"refs/heads/{name}", repo.head("main"))
    for name in names:
        assert start_turn(name).startswith(f"Checkout: branch {name}. {AT_HEAD}")
        commit_raw(repo, {"name": name.encode()}, name)
        assert start_turn(name) == f"Checkout: branch {name}. {MOVED}" and read("name") == name
    sh("git commit -qm x --allow-empty && git push -q")
    assert repo.head(names[-1]) == sh("git rev-parse HEAD")


@pytest.mark.parametrize(("old", "new"), [("fix", "fix/tax"), ("fix/tax", "fix")])
def test_a_deleted_branch_does_not_block_a_new_one_whose_name_it_overlaps(repo, old, new):
    repo.commit(old, {"old.py": ""})
    start_turn(old)
    sh("git commit -qm unpushed --allow-empty")
    git(repo.path, "branch", "-D", old)
    commit_raw(repo, {"new.py": b""}, new)
    assert start_turn(new).startswith(f"Checkout: branch {new}. {AT_HEAD}")
    assert sh("ls *.py").split() == ["cart.py", "new.py"] and "unpushed" in sh("git log --branches --format=%s")


def test_the_checkout_follows_a_default_branch_that_is_replaced_or_renamed(repo):
    start_turn()
    repo.commit("develop", {"cart.py": "develop"})
    git(repo.path, "symbolic-ref", "HEAD", "refs/heads/develop")
    assert start_turn().startswith(f"Checkout: branch develop. {AT_HEAD}") and read("cart.py") == "develop"

    sh("git commit -qm mine --allow-empty")
    git(repo.path, "branch", "-m", "develop", "trunk")
    assert start_turn().startswith("Checkout: branch trunk. It has 1 unpushed commit(s). The default branch, which")
    assert sh("git symbolic-ref refs/remotes/origin/HEAD") == "refs/remotes/origin/trunk"


def test_the_commits_of_a_deleted_default_branch_do_not_pass_for_local_work(repo):
    repo.commit("develop", {"cart.py": "develop"})
    repo.commit("main", {"only-on-main": ""})
    start_turn()
    git(repo.path, "symbolic-ref", "HEAD", "refs/heads/develop")
    git(repo.path, "update-ref", "-d", "refs/heads/main")
    assert start_turn().startswith(f"Checkout: branch develop. {AT_HEAD} main is no longer on the remote.")


def test_the_agents_own_branch_stands_until_it_is_merged_and_deleted(repo):
    start_turn()
    sh("git switch -qc drew/x")
    assert start_turn() == "Checkout: branch drew/x. It is not on the remote. This chat's branch is main."
    sh("git commit -qm x --allow-empty && git push -q origin drew/x")
    assert start_turn().startswith(f"Checkout: branch drew/x. {AT_HEAD}")
    repo.commit("main", {"cart.py": "squashed"})
    git(repo.path, "branch", "-D", "drew/x")
    assert start_turn().startswith(f"Checkout: branch main. {MOVED} drew/x is no longer on the remote.")
    assert read("cart.py") == "squashed"


def test_a_chat_whose_branch_is_gone_is_on_the_default_one_unless_it_has_unpushed_commits(repo):
    assert start_turn("fix") == f"Checkout: branch main. {AT_HEAD} This chat's branch, fix, is not on the remote."
    repo.commit("fix", {"fix.py": ""})
    assert start_turn("fix").startswith("Checkout: branch fix.")
    sh("git commit -qm mine --allow-empty")
    git(repo.path, "branch", "-D", "fix")
    assert start_turn("fix").startswith("Checkout: branch fix. It is not on the remote.")


def test_tags_follow_the_remote_and_never_cost_the_fetch(repo):
    git(repo.path, "tag", "latest", "main")
    git(repo.path, "tag", "v1", "main")
    start_turn()
    sh("git tag mine")
    git(repo.path, "tag", "--force", "latest", repo.commit("main", {"a": ""}))
    assert start_turn() == f"Checkout: branch main. {MOVED}"
    assert sh("git rev-parse latest") == repo.head("main") and "mine" in sh("git tag")

    git(repo.path, "tag", "--delete", "v1")
    git(repo.path, "tag", "v1/rc", repo.commit("main", {"b": ""}))
    assert start_turn() == f"Checkout: branch main. {MOVED}"


def test_what_set_up_changed_holds_nothing_back_and_is_made_again_when_it_is_overwritten(repo, setup):
    repo.commit("main", {"app.cfg": "one\n", "gone": "", "tool": ""})
    setup("for file in *.cfg; do echo local >> $file; done; rm -f gon?; chmod +x too?; echo ran >> ~/runs")
    assert "Set-up or git, not you, changed app.cfg, gone, tool" in start_turn()

    repo.commit("main", {"cart.py": "new"})
    header = start_turn()
    assert MOVED in header and "uncommitted" not in header
    assert (read("cart.py"), read("app.cfg"), sh("cat ~/runs")) == ("new", "one\nlocal\n", "ran")

    repo.commit("main", {"app.cfg": "two\n", "gone": "x", "tool": "x"})
    assert MOVED in start_turn() and read("app.cfg") == "two\nlocal\n"


def test_a_lock_file_is_put_back_after_set_up_as_committed_or_as_the_agent_left_it(repo, setup):
    repo.commit("main", {"uv.lock": "one"})
    setup("printf rewritten > uv.lock")
    assert start_turn() == f"Checkout: branch main. {AT_HEAD}" and read("uv.lock") == "one"
    Path("uv.lock").write_text("mine")
    repo.commit("main", {"pyproject.toml": ""})
    header = start_turn()
    assert "moved to the remote head with your edits" in header and "uncommitted" in header
    assert read("uv.lock") == "mine" and Path("pyproject.toml").exists()

    repo.commit("main", {"uv.lock": "two"})
    assert "0 ahead, 1 behind. The remote also changed uv.lock." in start_turn() and read("uv.lock") == "mine"
    repo.commit("fix", {})
    assert "fix could not be checked out over your changes to uv.lock" in start_turn("fix")


def test_the_agents_edit_on_top_of_set_ups_is_the_agents(repo, setup):
    setup("echo local >> cart.py")
    start_turn()
    sh("echo mine >> cart.py")
    repo.commit("main", {"cart.py": "new"})
    assert "local work was kept" in start_turn() and read("cart.py").endswith("local\nmine\n")


def test_what_a_session_start_hook_changed_is_not_the_agents_but_what_comes_after_is(repo):
    [[observer]] = [entry["hooks"] for entry in after_session_start_hook()["UserPromptSubmit"]]
    start_turn()
    assert sh(f"echo hook > cart.py; {observer['command']}; echo mine > README.md; {observer['command']}") == ""
    repo.commit("main", {"cart.py": "new"})
    assert "uncommitted" in start_turn() and (read("cart.py"), read("README.md")) == ("new", "mine\n")


def test_set_up_runs_again_for_its_inputs_a_new_branch_or_a_failure_and_for_nothing_else(repo, setup):
    def runs_after(files, branch=""):
        repo.commit(branch or "main", files)
        start_turn(branch)
        return len(sh("cat ~/runs").split())

    setup("echo ran >> ~/runs; sh bin/setup")
    assert [runs_after({"bin/setup": ""}), runs_after({"cart.py": ""})] == [1, 1]
    assert [runs_after({"web/package.json": "{}"}), runs_after({}, "fix"), runs_after({}, "fix")] == [2, 3, 3]
    assert [runs_after({"bin/setup": "test -e ~/ready"}, "fix"), runs_after({}, "fix")] == [4, 5]
    sh("touch ~/ready")
    record = {}
    assert "setup" not in prepare_checkout(Supervisor(), record) and not record.get("setup_error")
    assert len(sh("cat ~/runs").split()) == 6


@pytest.mark.parametrize(
    ("path", "expected"),
    [("a/go.sum", True), ("requirements/dev.txt", True), ("tools/x/y.sh", True), ("src/a.py", False), ("x", False)],
)
def test_the_inputs_of_set_up(path, expected):
    assert is_setup_input(path, "pip install -e . && make -C ./tools/") == expected


def test_a_set_up_that_is_stopped_half_way_leaves_nothing_that_passes_for_the_agents_work(repo, setup):
    start_turn()
    Path("README.md").write_text("mine")
    setup("echo half | tee cart.py > README.md; kill $PPID; sleep 20")
    with pytest.raises(CannotGoOn):
        start_turn()
    setup("")
    repo.commit("main", {"cart.py": "new"})
    start_turn()
    assert (read("cart.py"), read("README.md")) == ("new", "mine")


def test_set_up_has_its_own_time_limit_and_the_turns_starts_after_it(repo, monkeypatch):
    monkeypatch.setenv("DREW_REPO", "acme/shop")
    monkeypatch.setenv("DREW_SETUP_TIMEOUT_S", "1000")
    supervisor, deadlines = Supervisor(), []
    monkeypatch.setattr(
        "worker.image.setup_client.post", lambda _: deadlines.append(supervisor.deadline) or {"type": "done"}
    )
    before = supervisor.deadline
    assert run_setup(supervisor) == ("", "")
    assert before < supervisor.deadline < deadlines[0] and deadlines[0] > before + 980


def test_a_set_up_that_moves_head_is_reported(repo, setup):
    setup("git switch -qc other")
    assert start_turn().startswith("Checkout: branch other. The setup command moved it here.")


def test_hooks_and_filters_that_fail_or_hang_stop_nothing(repo):
    repo.commit("main", {".gitattributes": "*.py filter=broken\n*.bin filter=missing\n", "big.bin": "pointer one"})
    start_turn()
    for hook in ("post-checkout", "reference-transaction", "post-index-change", "fsmonitor"):
        Path(".git/hooks", hook).write_text("#!/bin/sh\nsleep 60\n")
        Path(".git/hooks", hook).chmod(0o755)
    with Path(".git/config").open("a") as config:
        config.write('[core]\nfsmonitor = .git/hooks/fsmonitor\n[filter "broken"]\nclean = false\nsmudge = false\n')
        config.write('required\n[filter "missing"]\nprocess = no-such-program filter-process\nrequired = true\n')
    repo.commit("fix", {"cart.py": "new", "big.bin": "pointer two"})
    header = start_turn("fix")
    assert header.startswith(f"Checkout: branch fix. {AT_HEAD}") and "A git filter failed" in header
    assert (read("cart.py"), read("big.bin")) == ("new", "pointer two")


def test_files_committed_against_their_attributes_are_clean_for_drew_and_for_the_agent(repo):
    attributes = b"*.csv text eol=lf\n*.bat text eol=crlf\n*.c ident\n*.rc working-tree-encoding=UTF-16\n"
    odd = {"a [1]*.csv": b"a\r\n", "mixed.bat": b"a\r\nb\n", "id.c": b"$Id: 12ab $\n", "app.rc": "é".encode("utf-16")}
    commit_raw(repo, {".gitattributes": attributes, **odd})
    assert "uncommitted" not in start_turn()
    sh("touch -d tomorrow *")
    assert "uncommitted" not in start_turn() and sh("git status --short") == ""

    commit_raw(repo, {name: content + content[-2:] for name, content in odd.items()})
    assert MOVED in start_turn() and Path("a [1]*.csv").read_bytes() == b"a\r\n\r\n"

    commit_raw(repo, {"mixed.bat": b"normalised\n"})
    assert MOVED in start_turn() and Path("mixed.bat").read_bytes() == b"normalised\r\n"


@pytest.mark.parametrize("cause", [None, ".gitattributes", "docs/.gitattributes", "letter case"])
def test_a_new_clone_is_read_again_only_if_a_file_may_differ_as_it_was_written(repo, git_commands, monkeypatch, cause):
    if cause == "letter case":
        exists = Path.exists
        monkeypatch.setattr(Path, "exists", lambda path: exists(Path(".git") if path.name == ".GIT" else path))
    elif cause:
        commit_raw(repo, {cause: b"*.csv text\n"})
    assert start_turn() == f"Checkout: branch main. {AT_HEAD}"
    assert any("status" in command for command in git_commands) == bool(cause)


def test_files_are_written_by_no_more_workers_than_the_turn_has_cores(repo, git_commands, monkeypatch):
    monkeypatch.setenv("DREW_CORES", "3")
    start_turn()
    [writing] = [command for command in git_commands if "read-tree" in command]
    assert "checkout.workers=3" in writing


def test_git_speaks_english_to_drew_and_the_images_language_to_a_set_up(repo, setup, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "de")
    setup("echo $LANGUAGE > spoken")
    start_turn()
    ask_git = ["git", "-c", "alias.language=!printenv LANGUAGE", "language"]
    assert Supervisor().run(*ask_git) == (0, "C") and Supervisor().capture(ask_git, b"") == (0, b"C\n", "")
    assert read("spoken") == "de\n"


def test_new_attributes_apply_to_files_that_did_not_change(repo):
    start_turn()
    commit_raw(repo, {".gitattributes": b"*.md text eol=crlf\n"})
    assert start_turn() == f"Checkout: branch main. {MOVED}" and Path("README.md").read_bytes() == b"# shop\r\n"


def test_a_mode_that_the_agent_changed_is_its_work(repo):
    start_turn()
    Path("cart.py").chmod(0o755)
    repo.commit("main", {"cart.py": "new"})
    assert "local work was kept" in start_turn() and os.access("cart.py", os.X_OK)


def test_files_in_the_way_of_the_new_head_are_set_aside_and_saved(repo, tmp_path):
    repo.commit("main", {".gitignore": "*.env\n", "pkg/a.py": "", "local.cfg": "one"})
    start_turn()
    sh("git update-index --assume-unchanged local.cfg; git update-index --skip-worktree cart.py")
    mine = ["yarn.lock", "dev.env", "docs", "pkg/notes", "local.cfg", "cart.py"]
    sh("echo mine | tee untouched " + " ".join(mine))
    theirs = ["yarn.lock", "dev.env", "docs/a", "pkg", "local.cfg", "cart.py"]
    commit_raw(repo, {"pkg/a.py": None} | dict.fromkeys(theirs, b"theirs"))
    header = start_turn()
    assert MOVED in header and ".git/drew-set-aside/" in header
    assert {read(name) for name in theirs} == {"theirs"} and read("untouched") == "mine\n"

    save.save(tmp_path, Path.cwd(), tmp_path / "no-home")
    sh(f"git fetch -q {tmp_path}/work.bundle 'refs/saved/*:refs/saved/*'")
    saved = sh("git ls-tree -r --name-only refs/saved/set-aside").split()
    assert sorted(name.partition("/")[2] for name in saved) == sorted(mine)


def test_set_ups_changes_are_not_saved_as_the_agents_work(repo, setup, tmp_path):
    setup("echo rewritten > cart.py")
    start_turn()
    save.save(tmp_path, Path.cwd(), tmp_path / "no-home")
    assert not (tmp_path / "work.bundle").exists()

    sh("echo mine > README.md; git update-ref -d refs/remotes/origin/main")
    save.save(tmp_path, Path.cwd(), tmp_path / "no-home")
    sh(f"git fetch -q {tmp_path}/work.bundle 'refs/saved/*:refs/saved/*'")
    assert sh("git diff --name-only HEAD refs/saved/uncommitted") == "README.md"
    assert sh("git log -1 --format=%ae%ce refs/saved/uncommitted") == "" and (tmp_path / "work.bundle").exists()


def test_a_submodule_entry_is_never_an_uncommitted_change(repo):
    first = repo.head("main")
    commit_raw(repo, {".gitmodules": b'[submodule "lib"]\npath = lib\nurl = ../lib\n', "lib": first})
    assert "their folders are empty: lib" in start_turn()
    sh(f"git clone -q {shlex.quote(str(repo.path))} lib && git config submodule.recurse true")
    commit_raw(repo, {"lib": "1" * 40, "cart.py": b"new"})
    header = start_turn()
    assert MOVED in header and "uncommitted" not in header and read("cart.py") == "new"

    commit_raw(repo, {"lib": None, "lib/cart.py": b"vendored"})
    assert MOVED in start_turn() and read("lib/cart.py") == "vendored"


@pytest.mark.parametrize(
    "damage",
    [
        "cd .git; touch index.lock HEAD.lock config.lock packed-refs.lock refs/heads/main.lock",
        "touch .git/refs/remotes/origin/main.lock",
        "git remote set-url origin /nowhere; git remote set-url --push origin /nowhere",
        "git remote remove origin",
        "git config remote.origin.fetch +refs/heads/x:refs/remotes/origin/x",
        "git config core.bare true",
        "git config core.worktree $HOME",
        "git config color.ui always; git config status.showStash true; git config fetch.pruneTags true",
        "git switch -q --detach",
        "rm .git/index",
    ],
)
def test_what_a_killed_process_or_a_script_left_in_dot_git_is_mended(repo, damage):
    start_turn()
    sh(damage)
    repo.commit("main", {"cart.py": "new"})
    assert start_turn().startswith(f"Checkout: branch main. {MOVED}") and read("cart.py") == "new"
    sh("git commit -qm x --allow-empty && git push -q origin HEAD:refs/heads/drew/x")
    assert repo.head("drew/x")


def test_edits_after_a_move_that_ran_out_of_time_are_not_taken_for_its_leftovers(repo, monkeypatch):
    def run_out(*_):
        raise CannotGoOn("timeout")

    start_turn()
    repo.commit("main", {"new.py": ""})
    with monkeypatch.context() as patch, pytest.raises(CannotGoOn):
        patch.setattr("worker.image.checkout.work_tree.clones.before_move", run_out)
        start_turn()
    leave_to_agent(Path())
    sh("echo mine > cart.py")
    assert "uncommitted changes" in start_turn() and read("cart.py") == "mine\n"


@pytest.mark.parametrize("ending", ["KILL", "TERM"])
def test_work_in_a_further_checkout_whose_preparation_was_killed_is_kept(repo, tmp_path, monkeypatch, ending):
    stand_in = tmp_path / "bin/git"
    stand_in.parent.mkdir()
    killing = f'case " $* " in *" read-tree "*) kill -{ending} $PPID; exec sleep {int(ending == "TERM") * 20};; esac'
    stand_in.write_text(f'#!/bin/sh\n{killing}\nexec {sh("command -v git")} "$@"\n')
    stand_in.chmod(0o755)
    variables = {"DREW_REPO": "acme/api", "DREW_SETUP": "", "PATH": f"{stand_in.parent}:{os.environ['PATH']}"}
    further = FurtherRepo("acme/api", Path.cwd(), variables)
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path / "home")
        with preparing([further]) as [preparation]:
            assert "could not be prepared" in preparation.finish(Supervisor(), {})
    sh("echo mine > loose.py")
    assert AT_HEAD in start_turn() and sh("git status --short") == "?? loose.py"


def test_work_in_a_further_checkout_that_could_not_be_written_is_kept(repo, tmp_path, monkeypatch):
    too_long = "x" * 300
    commit_raw(repo, {too_long: b""})
    further = FurtherRepo("acme/api", Path.cwd(), {"DREW_REPO": "acme/api", "DREW_SETUP": ""})
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path / "home")
        with preparing([further]) as [preparation]:
            assert "could not be prepared" in preparation.finish(Supervisor(), {})
    sh("echo mine > loose.py")
    commit_raw(repo, {too_long: None, "tax.py": b"RATE = 0.2"})
    start_turn()
    assert read("tax.py") == "RATE = 0.2" and sh("git status --short") == "?? loose.py"


def test_a_backup_that_a_killed_set_up_left_is_not_written_over_later_edits(repo):
    start_turn()
    sh("mkdir .git/drew-kept; echo earlier > .git/drew-kept/cart.py; echo by set-up > cart.py")
    leave_to_agent(Path.cwd())
    assert read("cart.py") == "earlier\n"
    sh("echo later > cart.py")
    start_turn()
    assert read("cart.py") == "later\n"


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_a_half_finished_operation_is_left_alone_and_named(repo, operation):
    start_turn()
    repo.commit("other", {"cart.py": "theirs"})
    sh(f"echo mine > cart.py; git commit -qam mine; git fetch -q; ! git {operation} origin/other")
    repo.commit("main", {"new.py": ""})
    header = start_turn()
    assert f"A `git {operation}` is in progress" in header and "main has moved on the remote" in header
    assert "<<<<<<<" in read("cart.py")


def test_commits_on_a_detached_head_are_kept(repo):
    start_turn()
    sh("git switch -q --detach; git commit -qm mine --allow-empty")
    assert start_turn().startswith(f"Checkout: detached HEAD at {sh('git rev-parse HEAD')[:12]}.")
    repo.commit("fix", {})
    assert start_turn("fix").startswith("Checkout: branch fix.") and "mine" in sh("git log --branches --format=%s")


def test_a_checkout_that_cannot_be_written_ends_the_turn_and_is_tried_again(repo):
    too_long = "x" * 300
    commit_raw(repo, {too_long: b"", "old.py": b""})
    with pytest.raises(CannotGoOn) as ended:
        start_turn()
    assert ended.value.ending == "clone_failed" and "name too long" in ended.value.detail
    commit_raw(repo, {too_long: None, "old.py": None})
    assert start_turn() == f"Checkout: branch main. {AT_HEAD}" and sh("git status --short; ls") == "README.md\ncart.py"


def test_a_move_that_fails_half_way_is_undone_and_said(repo):
    start_turn()
    commit_raw(repo, {"cart.py": b"new", "x" * 300: b""})
    header = start_turn()
    assert "It is on old code" in header and "git said: error" in header and "uncommitted" not in header
    assert sh("git status --short") == ""


def test_a_checkout_that_git_cannot_read_is_not_called_fine(repo):
    start_turn()
    sh("git config status.showUntrackedFiles nonsense")
    tip = repo.commit("main", {"new.py": ""})
    assert start_turn().startswith("Checkout: git failed while preparing it") and sh("git rev-parse origin/main") == tip


def test_files_that_outlived_their_dot_git_are_kept(repo):
    Path("cart.py").write_text("mine")
    assert "uncommitted" in start_turn() and (read("cart.py"), read("README.md")) == ("mine", "# shop\n")


def test_a_checkout_of_the_previous_release_keeps_the_branch_that_the_agent_chose(repo):
    repo.commit("fix", {})
    sh("git clone -q $DREW_REMOTE . && git switch -qc drew/x && printf fix > .git/drew-branch")
    assert start_turn("fix").startswith("Checkout: branch drew/x.")


def test_a_checkout_that_seems_to_be_another_users_works_also_for_tools_with_their_own_environment(repo):
    start_turn()
    other_owner = "GIT_TEST_ASSUME_DIFFERENT_OWNER=1"
    assert sh(f"{other_owner} git branch --show-current") == "main"
    assert sh(f"env -i PATH=$PATH HOME=$HOME {other_owner} git branch --show-current") == "main"


EMPTY = "empty() { for file; do chmod u+w $file; : > $file; done; }; "


@pytest.mark.parametrize(
    "damage",
    [
        "echo damaged > .git/index",
        "empty .git/HEAD .git/index .git/refs/heads/main .git/refs/remotes/origin/HEAD .git/drew-notes.json",
        "echo '[core' > .git/config; printf 'abc' >> .git/packed-refs",
        "empty .git/objects/pack/*.pack",
        "chmod u+w .git/objects/pack/*; truncate -s 100 .git/objects/pack/*.pack",
    ],
)
def test_a_damaged_dot_git_is_mended_and_keeps_commits_and_changes(repo, damage):
    start_turn()
    sh("echo committed > cart.py; git commit -qam mine; echo edited > README.md; echo new > new.py")
    sh(EMPTY + damage)
    header = start_turn()
    assert header.startswith(
        "Checkout: branch main. It has 1 unpushed commit(s). Its .git was damaged, and was mended."
    )
    assert sh("git fsck --no-dangling; git log -1 --format=%s; git status --short") == "mine\n M README.md\n?? new.py"
    assert "damaged" not in start_turn()


def test_a_commit_that_a_power_cut_emptied_is_named_and_its_files_stay(repo):
    start_turn()
    sh("echo one > cart.py; git commit -qam one; echo two > cart.py; git commit -qam two")
    sh(EMPTY + "empty .git/objects/$(git rev-parse HEAD:cart.py | sed 's|..|&/|')")
    header = start_turn()
    assert "the last commits of main could not be read" in header and "There are uncommitted changes." in header
    assert sh("git log -1 --format=%s; cat cart.py") == "one\ntwo"
    sh("git commit -qam again && git push -q origin HEAD:refs/heads/drew/x")


def test_a_file_that_a_power_cut_emptied_is_written_again_but_not_one_that_the_agent_emptied(repo):
    start_turn()
    written = Path("cart.py").stat()
    sh(": > cart.py; : > README.md")
    os.utime("cart.py", ns=(written.st_atime_ns, written.st_mtime_ns))
    start_turn()
    assert sh("git status --short") == "M README.md"


def test_a_first_turn_that_is_stopped_before_the_agent_runs_leaves_nothing_half_written(repo, setup):
    setup("echo half > cart.py; mkdir tools; touch tools/half; kill -TERM $PPID; sleep 20")
    with pytest.raises(CannotGoOn):
        start_turn()
    setup("")
    assert start_turn() == f"Checkout: branch main. {AT_HEAD}" and sh("git status --short") == ""


def test_set_up_runs_again_where_the_checkout_has_another_path_or_system(repo, setup, monkeypatch):
    setup("echo $DREW_PLACE >> $HOME/runs")
    for place in ("docker", "docker", "/srv/drew"):
        monkeypatch.setenv("DREW_PLACE", place)
        start_turn()
    assert sh("cat $HOME/runs").split() == ["docker", "/srv/drew"]


def test_lfs_files_that_cannot_be_had_stay_pointers_and_the_header_says_why(repo, monkeypatch):
    commit_raw(repo, {"art/.gitattributes": IN_LFS.encode(), "art/a.bin": pointer_to(b"large").encode()})
    monkeypatch.setenv("DREW_DISK_BYTES", "16")
    assert "art/a.bin. The cause: they would take too much of the chat's disk" in start_turn()
    with monkeypatch.context() as patch:
        patch.setattr("worker.image.checkout.lfs.files.has_git_lfs", lambda: False)
        assert "art/a.bin. The cause: git-lfs is not installed" in start_turn()
    commit_raw(repo, {".lfsconfig": f"[lfs]\nurl = file://{repo.path}\n".encode()})
    header = start_turn()
    assert "names no HTTPS server" in header and "uncommitted" not in header
