"""The doctor's checks of what a checkout gets beside its own files: submodules, and Git LFS."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from drew.config.schema import Config, Repo
from drew.errors import DrewError
from drew.model.turns.turn import TurnId
from drew.permissions.egress import is_listed
from drew.permissions.grant import Grant
from drew.text import count, one_line
from engine.setup.doctor.findings import Findings
from worker.gateway.git.door import GitDoor
from worker.gateway.git.lfs.protocol import MOST_PER_BATCH, LfsFailed, Wanted
from worker.gateway.git.submodules.access import declared_at
from worker.gateway.request import Refuse
from worker.git.command import git
from worker.git.mirror import Mirror
from worker.git.public_mirrors import PublicMirror
from worker.image.checkout.lfs.pointers import LARGEST_POINTER_BYTES, pointers_in
from worker.image.checkout.lfs.settings import has_git_lfs
from worker.image.checkout.submodules.declared import DEEPEST, Address, absolute, address_of

_TURN = TurnId("DOCTOR-SUBMODULES", 0)


async def check_contents(findings: Findings, config: Config, door: GitDoor, mirror: Mirror) -> None:
    repo = mirror.repo
    listing = await _listing(mirror, "HEAD")
    with findings.checking(repo.name):
        await _check_lfs(findings, config, door, mirror, listing)
    every = tuple(other.name for other in config.repos)
    grant = Grant(turn=_TURN, repo=repo.name, profile="", capability="read", left_usd=0, submodule_repos=every)
    try:
        await _SubmoduleCheck(findings, config, door, grant).within(mirror, "HEAD", listing, ())
    finally:
        await door.forget(_TURN)


async def _listing(mirror: Mirror, commit: str) -> Mapping[str, tuple[str, str]]:
    """The id and size of each path. A submodule's size is a dash."""
    listed = (await git(mirror.path, "ls-tree", "-r", "-z", "--long", commit)).decode(errors="replace")
    return {path: (oid, size) for oid, size, path in re.findall(r"\d+ \w+ (\w+) +(\S+)\t([^\0]+)", listed)}


class _SubmoduleCheck:
    def __init__(self, findings: Findings, config: Config, door: GitDoor, grant: Grant) -> None:
        self._findings = findings
        self._config = config
        self._door = door
        self._grant = grant
        self._repo = config.repo(grant.repo)

    async def within(
        self, parent: Mirror, commit: str, listing: Mapping[str, tuple[str, str]], above: tuple[str, ...]
    ) -> None:
        if ".gitmodules" not in listing or len(above) >= DEEPEST:
            return
        github_url = self._config.github.web_url
        for one in await declared_at(parent, f"{commit}:.gitmodules"):
            pin, size = listing.get(one.path, ("", ""))
            if size != "-" or one.is_optional:
                continue
            subject = f"{self._repo.name}, submodule {one_line('/'.join((*above, one.path)), 200)}"
            address = address_of(absolute(one.url, f"{github_url}/{parent.repo.name}.git"), github_url)
            if address and address.repo:
                with self._findings.checking(subject):
                    if mirror := await self._fetch(subject, address.repo, pin):
                        await self.within(mirror, pin, await _listing(mirror, pin), (*above, one.path))
            else:
                self._report_other_host(subject, address)

    async def _fetch(self, subject: str, name: str, pin: str) -> Mirror | None:
        try:
            mirror = await self._door.submodules.mirror_of(self._grant, name)
            await mirror.refresh_for(_TURN)
            await mirror.fetch_objects([pin])
        except Refuse:
            self._findings.note(subject, f"A turn cannot read it: {name} is not public. Add it to `repos`.")
            return None
        except DrewError as error:
            self._findings.note(subject, f"A turn cannot read it: {error}")
            return None
        if isinstance(mirror, PublicMirror):
            self._findings.ok(subject, f"{name} is public")
        elif _is_reached_wherever(mirror.repo, self._repo):
            self._findings.ok(subject, f"{mirror.repo.name} is configured")
        else:
            only = ", ".join(mirror.repo.channels)
            self._findings.note(subject, f"Unless {name} is public, a turn can read it only from {only}.")
        return mirror

    def _report_other_host(self, subject: str, address: Address | None) -> None:
        if address is None:
            self._findings.note(subject, "A turn cannot read it: its address is not a git server with a host name.")
            return
        url = urlsplit(address.url)
        if is_listed(url.hostname or "", url.port or 443, self._repo.egress):
            self._findings.ok(subject, f"a turn asks {url.netloc} for it, with no login")
        else:
            self._findings.note(subject, f"A turn cannot read it until {url.netloc} is in the repository's `egress`.")


def _is_reached_wherever(submodule: Repo, parent: Repo) -> bool:
    return not submodule.channels or (bool(parent.channels) and set(parent.channels) <= set(submodule.channels))


async def _check_lfs(
    findings: Findings, config: Config, door: GitDoor, mirror: Mirror, listing: Mapping[str, tuple[str, str]]
) -> None:
    """It asks where some objects are, which is not billed, and downloads none."""
    attributes = [oid for path, (oid, _) in listing.items() if path.rpartition("/")[2] == ".gitattributes"]
    if not attributes or b"filter=lfs" not in await _read(mirror, attributes):
        return
    subject = mirror.repo.name
    if config.runner == "process" and not has_git_lfs():
        findings.note(subject, "It uses Git LFS. Install git-lfs on this machine, or turns will see only pointers.")
    small = [oid for oid, size in listing.values() if size != "-" and int(size) <= LARGEST_POINTER_BYTES]
    tried = [Wanted(*pointer) for pointer in pointers_in(await _read(mirror, small)).values()][:MOST_PER_BATCH]
    try:
        answers = await door.lfs.server_of(mirror).batch("download", tried)
    except LfsFailed as failure:
        findings.note(subject, f"Its Git LFS files will be pointers in a turn: {failure}")
        return
    if missing := sum(not answer.action("download") for answer in answers.values()):
        elsewhere = " A server that .lfsconfig names has to be in `egress`." if ".lfsconfig" in listing else ""
        fix = "Run `git lfs push --all origin` in a clone that has them."
        findings.note(subject, f"Its Git LFS server lacks {missing} of the {len(tried)} files tried. {fix}{elsewhere}")
    elif tried:
        findings.ok(subject, f"its Git LFS server has the {count(len(tried), 'file')} tried")


async def _read(mirror: Mirror, blobs: list[str]) -> bytes:
    return await git(mirror.path, "cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in blobs).encode())
