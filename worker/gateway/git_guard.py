"""Judges a push on the host, and passes it upstream without force.

The objects go into a folder of their own beside the mirror, so nothing that was refused can be fetched by another chat.
"""

import asyncio
import contextlib
import tempfile
from collections.abc import Sequence

from aiohttp import web

from drew.chat import Refusal
from drew.errors import DrewError, Unavailable
from drew.grant import Grant, Pushing
from drew.text import one_line
from drew.wording import refusals
from drew.write_set import NAMESPACE
from worker.gateway.credentials import Credentials
from worker.gateway.git import GitFailed, git, git_process
from worker.gateway.mirror import Mirror
from worker.gateway.push_protocol import NOTHING, RefUpdate, read_updates, report
from worker.gateway.visit import Refuse, Visit, refusal_text, to_the_end
from worker.pr_lookup import prs_of_branch

LARGEST_PUSH_BYTES = 10**9
_WORKFLOWS = ".github/workflows"


def refusal_by_name(update: RefUpdate, grant: Grant, default_branch: str) -> Refusal | None:
    if grant.capability != "write":
        return refusals.READ_ONLY_PUSH
    if not update.ref.startswith("refs/heads/"):
        return refusals.not_a_branch(update.ref)
    if update.branch == default_branch:
        return refusals.default_branch(update.branch)
    if update.new == NOTHING:
        return refusals.deletion(update.branch)
    return grant.write_set.refusal(update.branch)


async def receive_push(visit: Visit, mirror: Mirror, github: Credentials) -> web.Response:
    try:
        updates, side_band = await read_updates(visit.request.content)
    except ValueError as error:
        return web.Response(status=400, text=await visit.refuse(refusals.unreadable(str(error))))
    # Before a large push git sends an empty one, to see whether it is let in.
    body = report(await _judge_and_push(visit, mirror, github, updates), side_band) if updates else b""
    # git reads no answer until it has sent everything.
    async for _ in visit.request.content.iter_any():
        pass
    return web.Response(body=body, content_type="application/x-git-receive-pack-result")


async def _judge_and_push(
    visit: Visit, mirror: Mirror, github: Credentials, updates: list[RefUpdate]
) -> dict[str, str]:
    with tempfile.TemporaryDirectory(prefix="incoming-", dir=mirror.path) as objects:
        push = _Push(visit, mirror, github, updates, objects)
        try:
            refused = await push.refusals()
            if not refused:
                return await to_the_end(push.send())
        except Refuse as refusal:
            refused = dict.fromkeys(updates, refusal.refusal)
        except (GitFailed, DrewError, Unavailable) as error:
            refused = dict.fromkeys(updates, refusals.cannot_check(str(error)))
    texts = {update.ref: await visit.refuse(refusal) for update, refusal in refused.items()}
    return {update.ref: texts.get(update.ref) or refusal_text(refusals.WITH_OTHERS) for update in updates}


class _Push:
    def __init__(
        self, visit: Visit, mirror: Mirror, github: Credentials, updates: list[RefUpdate], objects: str
    ) -> None:
        self._visit = visit
        self._mirror = mirror
        self._github = github
        self._updates = updates
        self._env = {"GIT_OBJECT_DIRECTORY": objects, "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{mirror.path}/objects"'}
        self._tips: dict[str, str] = {}

    async def _git(self, *args: str) -> str:
        return (await git(self._mirror.path, *args, env=self._env)).decode(errors="replace").strip()

    async def refusals(self) -> dict[RefUpdate, Refusal]:
        default = await self._mirror.default_branch(fresh=True)
        if refused := self._by_name(self._visit.grant, default):
            return refused
        await self._take_objects()
        for update in self._updates:
            if refusal := await self._by_history(update, default) or await self._by_pr(update):
                return {update: refusal}
        for update in self._updates:
            await self._visit.record(Pushing(update.branch, update.new, self._tips[update.ref]))
        # Read again: the upload may have outlasted a `stop watching`, or another chat may have taken the name.
        return self._by_name(await self._visit.fresh_grant(), default)

    def _by_name(self, grant: Grant, default: str) -> dict[RefUpdate, Refusal]:
        return {update: refusal for update in self._updates if (refusal := refusal_by_name(update, grant, default))}

    async def _take_objects(self) -> None:
        size = 0
        async with git_process(
            self._mirror.path, "index-pack", "--stdin", "--fix-thin", "--strict", env=self._env
        ) as child:
            assert child.stdin
            with contextlib.suppress(ConnectionError):
                async for chunk in self._visit.request.content.iter_any():
                    if (size := size + len(chunk)) > LARGEST_PUSH_BYTES:
                        raise Refuse(refusals.PUSH_TOO_LARGE)
                    child.stdin.write(chunk)
                    await child.stdin.drain()
            child.stdin.close()
            _, errors = await child.communicate()
        if child.returncode:
            raise Refuse(refusals.unreadable(errors.decode(errors="replace")))

    async def _by_history(self, update: RefUpdate, default: str) -> Refusal | None:
        await self._git("check-ref-format", update.ref)
        if await self._git("cat-file", "-t", update.new) != "commit":
            return refusals.not_a_branch(update.ref)
        # The mirror's tip, not the one that the client claims to replace.
        listed = await self._git("for-each-ref", "--format=%(refname) %(objectname)", update.ref)
        tip = self._tips[update.ref] = dict(line.split(" ") for line in listed.split("\n") if line).get(update.ref, "")
        if tip and await self._git("rev-list", "--max-count=1", tip, f"^{update.new}"):
            return refusals.force(update.branch)
        if self._mirror.repo.allow_workflow_edits:
            return None
        edited = await self._edited_workflows(update.new, [tip] if tip else [], f"refs/heads/{default}")
        return refusals.workflow_edit(min(edited)) if edited else None

    async def _edited_workflows(self, new: str, tips: Sequence[str], default_ref: str) -> set[str]:
        """Files that are neither as the branch had them, nor as the default branch has them or had them at the fork."""
        known = [default_ref, *tips]
        with contextlib.suppress(GitFailed):
            known.append(await self._git("merge-base", new, default_ref))
        diffs = await asyncio.gather(
            *(self._git("diff-tree", "-r", "-z", "--name-only", one, new, "--", _WORKFLOWS) for one in known)
        )
        return set.intersection(*(set(diff.split("\0")) for diff in diffs)) - {""}

    async def _by_pr(self, update: RefUpdate) -> Refusal | None:
        """Asked now, because the PR may have merged since the engine last looked."""
        is_drews = update.branch.startswith(NAMESPACE)
        prs = await prs_of_branch(self._github, self._visit.grant.repo, update.branch) if self._github.exist else []
        # Outside drew/, a branch is in the write set only as an open PR's. A converted job's word is not enough.
        ended = (prs or not is_drews) and all(pr.state != "open" for pr in prs)
        return refusals.ended_branch(update.branch) if ended else None

    async def send(self) -> dict[str, str]:
        specs = [f"{update.new}:{update.ref}" for update in self._updates]
        options = ("--atomic", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        error = ""
        try:
            await self._mirror.upstream(
                "write", "push", *options, "--", self._mirror.repo.git_url, *specs, env=self._env
            )
        except GitFailed as failure:
            said = [line for line in str(failure).splitlines() if line.startswith(("remote:", " !", "fatal:"))]
            error = "the real repository said: " + one_line(" ".join(said) or str(failure), 400)
        return {update.ref: error for update in self._updates}
