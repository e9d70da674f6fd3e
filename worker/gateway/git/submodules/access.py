"""Finds the mirror of a submodule: that of a configured repository which the turn may reach, or else a public one."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

from drew.errors import DrewError, Unavailable
from drew.host.paths import Paths
from drew.model.turns.turn import TurnId
from drew.permissions.grant import Grant
from drew.wording.agent import contents
from worker.gateway.git.submodules.routes import Step
from worker.gateway.request import Refuse
from worker.git.command import GitFailed, git
from worker.git.mirror import Mirror, NoDefaultBranch
from worker.git.public_mirrors import PublicMirrors, TooLarge
from worker.github.credentials import Credentials
from worker.image.checkout.submodules.declared import Declared, absolute, address_of, declared_in

ON_DEFAULT_BRANCH = "HEAD:.gitmodules"


class Submodules:
    def __init__(self, paths: Paths, github_url: str, mirrors: Mapping[str, Mirror], credentials: Credentials) -> None:
        self.public = PublicMirrors(paths, github_url)
        self._github_url = github_url
        self._mirrors = mirrors
        self._credentials = credentials
        # Facts that a turn's requests share. What the turn may read is decided again for each.
        self._declared: defaultdict[TurnId, dict[tuple[str, str], set[str]]] = defaultdict(dict)
        self._renamed: defaultdict[TurnId, dict[str, str]] = defaultdict(dict)

    async def follow(self, grant: Grant, steps: Sequence[Step]) -> Mirror:
        """From the grant's repository. Without the steps, a turn could read any public repository that it liked."""
        mirror, parent = self._mirrors[grant.repo.lower()], grant.repo
        for blob, name in steps:
            known = self._declared[grant.turn]
            if name.lower() not in known.get((parent, blob), ()):
                # The agent may have changed the file, and not yet pushed it.
                declared = await declared_at(mirror, blob) or await declared_at(mirror, ON_DEFAULT_BRANCH)
                known[parent, blob] = {self.repo_of(one, parent).lower() for one in declared}
            if name.lower() not in known[parent, blob]:
                raise Refuse(contents.not_a_submodule(name))
            mirror, parent = await self.mirror_of(grant, name), name
        return mirror

    def repo_of(self, declared: Declared, parent: str) -> str:
        """Empty if it is not on this GitHub."""
        address = address_of(absolute(declared.url, f"{self._github_url}/{parent}.git"), self._github_url)
        return address.repo if address else ""

    async def mirror_of(self, grant: Grant, name: str) -> Mirror:
        readable = {repo.lower() for repo in (*grant.repos, *grant.submodule_repos)} & self._mirrors.keys()
        renamed = self._renamed[grant.turn]
        if (key := renamed.get(name.lower(), name.lower())) in readable:
            return self._mirrors[key]
        try:
            return await self.public.open(name, grant.turn)
        except (TooLarge, NoDefaultBranch):
            raise
        except DrewError:
            if key := await self._under_another_name(name, readable):
                renamed[name.lower()] = key
                return self._mirrors[key]
            raise Refuse(contents.unreadable_submodule(name)) from None

    async def _under_another_name(self, name: str, readable: set[str]) -> str:
        """After a rename, either .gitmodules or the config may still have the old name."""
        if not self._credentials.is_configured:
            return ""
        with contextlib.suppress(DrewError):
            repo_id = await self._credentials.id_behind(name)
            for key in sorted(readable):
                repo = self._mirrors[key].repo.name
                with contextlib.suppress(DrewError, Unavailable):
                    await self._credentials.current_name(repo)
                    if self._credentials.ids.get(repo) == repo_id:
                        return key
        return ""

    def forget(self, turn: TurnId) -> None:
        self.public.forget(turn)
        self._declared.pop(turn, None)
        self._renamed.pop(turn, None)


async def declared_at(mirror: Mirror, blob: str) -> list[Declared]:
    """Nothing if the mirror lacks the file, or git cannot read it."""
    try:
        listing = await git(mirror.path, "config", "--no-includes", f"--blob={blob}", "--list", "-z", timeout_s=30)
    except GitFailed:
        return []
    return declared_in(listing.decode(errors="replace"))
