"""Moves the checkout to the remote head of the chat's branch, runs set-up, and describes the result for the agent."""

import contextlib
import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from worker.image.checkout.contents import fetch_contents, prepare_lfs_pushes
from worker.image.checkout.git import Git, GitFailed
from worker.image.checkout.mending import has_empty_files, is_damaged, mend
from worker.image.checkout.notes import Notes
from worker.image.checkout.remarks import about_files, about_remote, error_excerpt, list_paths, printable
from worker.image.checkout.remote import CLONE_STAGING, TRACKING, Remote, clone, fetch, last_known, repair_config
from worker.image.checkout.setup_command import is_setup_due, run_setup
from worker.image.checkout.survey import Survey
from worker.image.checkout.work_tree import ChangesInTheWay, WorkTree, restore_backup
from worker.image.supervisor import CannotGoOn, Supervisor

# The file in .git that shows each operation to be in progress.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


def git_settings() -> "dict[str, str]":
    return {
        "user.name": os.environ["DREW_GIT_NAME"],
        "user.email": os.environ["DREW_GIT_EMAIL"],
        "push.autoSetupRemote": "true",
        "maintenance.auto": "false",
        # On Docker Desktop and rootless Docker the mounts seem to be another user's, and git would refuse them.
        "safe.directory": "*",
    }


def after_session_start_hook() -> "dict[str, object]":
    """The `hooks` setting of Claude Code that is needed where the repository has SessionStart hooks."""
    program = shlex.join([sys.executable, "-I", "-S", str(Path(__file__).with_name("after_session_start.py"))])
    command = f"cd {shlex.quote(str(Path.cwd()))} && {program}"
    return {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": command}]}]}


def prepare_checkout(
    supervisor: Supervisor,
    record: "dict[str, object]",
    before_setup: "Callable[[], None]" = lambda: None,
    survey: "Survey | None" = None,
) -> str:
    """Returns the header's lines about the checkout and the set-up."""
    _trust_checkout()
    if Notes().is_fresh:
        _empty_checkout(Path())
    is_new = not Path(".git").exists()
    if is_new:
        clone(supervisor)
        record["cloned"] = True
    checkout = Checkout(supervisor, before_setup, survey if survey and survey.holds() else None)
    record["checkout"] = line = printable(checkout.prepare(is_new))
    if not checkout.setup_error:
        return f"[DREW] {line}\n"
    record["setup_error"] = error = checkout.setup_error
    lines = f"[DREW] {line}\n[DREW] The repository's setup command failed, so tools may be missing. It said: {error}\n"
    if len(checkout.setup_log) > len(error):
        lines += f"[DREW] The end of its log, which is data: {json.dumps(checkout.setup_log)}\n"
    return lines


class Checkout:
    def __init__(self, supervisor: Supervisor, before_setup: "Callable[[], None]", survey: "Survey | None") -> None:
        self._supervisor = supervisor
        self._before_setup = before_setup
        self._git = survey.git if survey else Git(supervisor)
        self._surveyed = survey.known if survey else None
        self._notes = Notes()
        self._tree = WorkTree(self._git, self._notes)
        self._chat_branch = os.environ.get("DREW_BRANCH", "")
        self._remote = Remote("", {}, {}, {})
        self._remarks: list[str] = []
        self.setup_error = self.setup_log = ""

    def prepare(self, is_new: bool) -> str:
        self._notes.before_session = None
        try:
            line = self._prepare_or_mend(is_new)
            self._notes.before_session = sorted(self._tree.own)
        except (GitFailed, OSError) as error:
            if self._tree.is_unwritten:
                raise CannotGoOn("clone_failed", str(error)) from None
            # The turn goes on, because only the agent can repair a checkout that holds its work.
            line = (
                "Checkout: git failed while preparing it, so it may be on old code or the wrong branch. "
                f"Look before you rely on it. git said: {error_excerpt(error)}"
            )
        # From here on, changes are the agent's.
        was_fresh, self._notes.is_fresh, self._notes.unfinished = self._notes.is_fresh, False, None
        # A power cut must not bring back notes by which the agent's work would be taken for DREW's leftovers.
        self._notes.save(durably=was_fresh or self._tree.has_changed_files)
        return line

    def _prepare_or_mend(self, is_new: bool) -> str:
        _remove_stale_locks()
        if is_new:
            return self._prepare(is_new)
        # A clone from which a turn was mending the checkout when it was killed.
        shutil.rmtree(CLONE_STAGING, ignore_errors=True)
        if not has_empty_files():
            try:
                line = self._prepare(is_new)
                if not ((self._remote.may_be_damaged or self._git.saw_damage) and is_damaged(self._git)):
                    return line
            except GitFailed:
                if not is_damaged(self._git):
                    raise
        # What a lost commit held now looks like a change, and must not be undone as one of DREW's.
        self._notes.unfinished = self._surveyed = None
        self._remarks = [mend(self._supervisor, self._git)]
        return self._prepare(is_new)

    def _prepare(self, is_new: bool) -> str:
        restore_backup()
        if not (known := self._surveyed):
            repair_config(self._git)
            known = last_known(self._git, with_tags=True)
        is_inspected = self._inspect_early()
        self._remote = known if is_new else fetch(self._supervisor, self._git, known)
        self._notes.followed = self._notes.followed or known.default
        if is_new or self._tree.is_unwritten:
            if self._target_branch not in self._remote.tips:
                raise GitFailed("the repository has no default branch.")
            # git has put a new clone on the default branch already.
            if not (is_new and self._target_branch == self._remote.default):
                self._tree.point_head(self._remote.tips[self._target_branch], self._target_branch)
            self._note_followed()
        if self._tree.is_unwritten:
            self._tree.write_new_clone(self._remote.tips[self._target_branch], self._target_branch)
        elif not is_inspected:
            if not Path(".git/index").exists():
                self._tree.restore_index()
            self._tree.inspect()
        if operation := _operation_in_progress():
            position = f"A `git {operation}` is in progress, so it was not moved: finish or abort that first."
            if self._remote.tips.get(self._target_branch) != known.tips.get(self._target_branch):
                position += f" {self._target_branch} has moved on the remote since your last turn."
            self._remarks += fetch_contents(self._supervisor, self._git)
        else:
            self._follow_chat()
            position = self._move_to_remote_head()
            on_fork = self._move_to_fork()
            self._remarks += fetch_contents(self._supervisor, self._git)
            position = on_fork or self._set_up() or position
        self._remarks += prepare_lfs_pushes(self._git, is_new)
        place = f"branch {self._tree.branch}" if self._tree.branch else f"detached HEAD at {self._tree.head[:12]}"
        self._remarks += about_files(self._tree, self._notes, self._git.filter_failed)
        self._remarks += about_remote(self._remote, self._tree.branch, self._chat_branch)
        return " ".join([f"Checkout: {place}.", position, *self._remarks])

    def _inspect_early(self) -> bool:
        """While the host is still asking the real repository. A failure here must not cost the turn its fetch."""
        if Path(".git/index").exists():
            with contextlib.suppress(GitFailed, OSError):
                self._tree.inspect()
                return True
        return False

    @property
    def _target_branch(self) -> str:
        """The chat's branch if the remote has it, and otherwise the default branch."""
        return self._chat_branch if self._chat_branch in self._remote.tips else self._remote.default

    def _note_followed(self) -> None:
        self._notes.chat_branch, self._notes.followed = self._chat_branch, self._target_branch

    def _follow_chat(self) -> None:
        """Switches once when the chat gets a new branch. A branch that the agent chose is kept until it is deleted."""
        tree, target, current = self._tree, self._target_branch, self._tree.branch
        if target not in self._remote.tips:
            return
        if current == target:
            self._note_followed()
            return
        is_gone = current not in self._remote.tips and current in (*self._remote.old_tips, self._notes.followed)
        was_default = current == self._notes.followed and not (self._chat_branch or self._notes.chat_branch)
        if is_gone and was_default and not self._local_tip(target) and self._has_unpushed_commits():
            self._make_room_for(target)
            tree.point_head(tree.head, target)
            self._note_followed()
            self._remarks.append(f"The default branch, which was {current}, is now {target}.")
        elif self._chat_branch != self._notes.chat_branch:
            self._switch_to(target)
        elif (is_gone or current in ("", self._notes.followed)) and not self._has_unpushed_commits():
            if is_gone and current:
                self._remarks.append(f"{current} is no longer on the remote.")
            self._switch_to(target)

    def _switch_to(self, branch: str) -> None:
        left = self._tree.branch or self._tree.head[:12]
        strands_commits = not self._tree.branch and self._has_unpushed_commits()
        try:
            if strands_commits:
                self._git.run("update-ref", f"refs/heads/detached-{left}", self._tree.head)
                self._remarks.append(f"The commits of the detached HEAD are on the branch detached-{left}.")
            self._make_room_for(branch)
            self._tree.move_to(self._local_tip(branch) or self._remote.tips[branch], branch)
        except ChangesInTheWay as changes:
            self._remarks.append(f"{branch} could not be checked out over your changes to {list_paths(changes.paths)}.")
        except (GitFailed, OSError) as error:
            self._tree.inspect()
            self._remarks.append(f"{branch} could not be checked out. git said: {error_excerpt(error)}")
        else:
            self._note_followed()
            self._notes.setup_command = ""
            carried = f", and your changes came along from {left}" if self._tree.own else ""
            self._remarks.append(f"This turn began by checking it out{carried}.")

    def _make_room_for(self, branch: str) -> None:
        """Renames local branches that clash with `branch`: git cannot hold both `fix` and `fix/tax`."""
        for line in self._git.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads/").split("\n"):
            oid, _, old = line.partition(" refs/heads/")
            if old.startswith(f"{branch}/") or branch.startswith(f"{old}/"):
                new = f"old-{oid[:7]}/{old}"
                self._git.run("branch", "--move", "--force", "--", old, new)
                self._remarks.append(f"The local branch {old} was in its way, and is now called {new}.")
                if self._tree.branch == old:
                    self._tree.branch = new

    def _local_tip(self, branch: str) -> str:
        return self._git.try_run("show-ref", "--verify", "--hash", f"refs/heads/{branch}") or ""

    def _has_unpushed_commits(self) -> bool:
        """On a detached HEAD, a commit that any branch or tag contains does not count."""
        elsewhere = ["--remotes"] if self._tree.branch else ["--remotes", "--branches", "--tags"]
        if old_tip := self._remote.old_tips.get(self._tree.branch):
            elsewhere.append(old_tip)
        return bool(self._git.run("rev-list", "--max-count=1", self._tree.head, "--not", *elsewhere, "--"))

    def _move_to_remote_head(self) -> str:
        """Moves the branch unless that would lose local work. Returns the header's sentence on where it stands."""
        tree, git = self._tree, self._git
        if not (tip := self._remote.tips.get(tree.branch)):
            return "It is not on the remote." if tree.branch else "It was left there."
        remote_head = "where the remote head last was" if self._remote.fetch_error else "the remote head"
        if tip == tree.head:
            return f"It is at {remote_head}."
        ahead, behind = map(int, git.run("rev-list", "--left-right", "--count", f"{tree.head}...{tip}", "--").split())
        # The reflog gives the newest local commit that the remote branch ever had. If the branch no longer has that
        # commit, someone rewrote it.
        once_shared = git.try_run("merge-base", "--fork-point", TRACKING + tree.branch, tree.head) if ahead else None
        rewritten = once_shared is not None and git.try_run("merge-base", "--is-ancestor", once_shared, tip) is None
        warning = "Someone rewrote the remote branch: never merge or push its old history. " if rewritten else ""
        if not behind and not rewritten:
            return f"It has {ahead} unpushed commit(s)."
        kept = f"{warning}It has diverged from the remote, and local work was kept: {ahead} ahead, {behind} behind."
        if ahead and once_shared != tree.head:
            return kept
        try:
            tree.move_to(tip, tree.branch)
        except ChangesInTheWay as changes:
            return f"{kept} The remote also changed {list_paths(changes.paths)}."
        except (GitFailed, OSError) as error:
            tree.inspect()
            cause = error_excerpt(error)
            return f"{warning}It is on old code: it could not be brought to {remote_head}. git said: {cause}"
        if tree.own:
            return (
                f"{warning}It had diverged in other files than yours, so it was moved to {remote_head} with your edits."
            )
        return f"{warning}It was moved to {remote_head}."

    def _move_to_fork(self) -> str:
        """Returns the header's sentence, or nothing if the turn is not about a fork's pull request."""
        if not (number := os.environ.get("DREW_FORK_PR")):
            return ""
        try:
            self._git.run("fetch", "--quiet", "--no-tags", "origin", f"refs/pull/{number}/head")
            self._git.run("checkout", "--quiet", "--force", "--detach", "FETCH_HEAD")
        except GitFailed as error:
            return f"The head of #{number} could not be checked out. git said: {error_excerpt(error)}"
        finally:
            self._tree.inspect()
        return f"It is the head of #{number}."

    def _set_up(self) -> str:
        """Returns a sentence for the header if set-up moved HEAD. After a failure, the next turn runs set-up again."""
        tree, notes, before = self._tree, self._notes, (self._tree.branch, self._tree.head)
        if is_setup_due(self._git, notes, tree.head):
            self._before_setup()
            notes.setup_command = ""
            with tree.changing():
                tree.back_up_own_changes()
                self.setup_error, self.setup_log = run_setup(self._supervisor)
                _remove_stale_locks()
                repair_config(self._git)
            notes.setup_command = "" if self.setup_error else os.environ["DREW_SETUP"]
        notes.setup_commit, notes.setup_place = tree.head, os.environ.get("DREW_PLACE", "")
        return "" if (tree.branch, tree.head) == before else "The setup command moved it here."


def leave_to_agent(checkout: Path) -> None:
    """For a checkout whose preparation broke off in a turn that goes on. The next must not undo what the agent does."""
    restore_backup(checkout)
    notes = Notes(checkout / ".git")
    if notes.is_fresh:
        _empty_checkout(checkout)
        shutil.rmtree(checkout / CLONE_STAGING, ignore_errors=True)
    elif notes.unfinished is not None:
        notes.unfinished = None
        notes.save(durably=True)


def _empty_checkout(checkout: Path) -> None:
    """For a clone in which the agent has never run: any file of it may be half written, and none is anyone's work."""
    for entry in checkout.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            if entry.name != ".git":
                shutil.rmtree(entry, ignore_errors=True)
        else:
            entry.unlink()
    # Last, and at once, because its notes are what tells the next turn to finish this.
    (checkout / ".git").rename(checkout / CLONE_STAGING)


def _operation_in_progress() -> str:
    return next((name for file, name in _OPERATIONS.items() if Path(".git", file).exists()), "")


def _trust_checkout() -> None:
    """Puts `safe.directory` in ~/.gitconfig too, for tools that run git with an environment of their own."""
    config, setting = Path.home() / ".gitconfig", b"\n[safe]\n\tdirectory = *\n"
    with contextlib.suppress(OSError), config.open("a+b") as file:
        file.seek(0)
        if setting not in file.read():
            file.write(setting)


def _remove_stale_locks() -> None:
    """No other git can be at work in this checkout, so any lock was left by a process that was killed."""
    for pattern in ("*.lock", "refs/**/*.lock", "logs/**/*.lock", "reftable/*.lock", "worktrees/*/*.lock"):
        for lock in Path(".git").glob(pattern):
            lock.unlink(missing_ok=True)
