"""What a checkout has beside its own commit's files: submodules, and files in Git LFS. No fault here ends a turn."""

import os
import time
from pathlib import Path

from worker.image.checkout.git import Git, GitFailed
from worker.image.checkout.lfs.files import LfsFiles, lfs_setting, uses_lfs
from worker.image.checkout.lfs.hooks import ensure_pre_push
from worker.image.checkout.lfs.saved import restore_objects
from worker.image.checkout.lfs.settings import has_git_lfs
from worker.image.checkout.remarks import error_excerpt
from worker.image.checkout.submodules.clones import PARKED, git_dir_of, is_clone
from worker.image.checkout.submodules.declared import address_of
from worker.image.checkout.submodules.listing import Source, github_url, own_source, submodules_of
from worker.image.checkout.turn_config import add_route
from worker.image.saving.names import bundles_of, suffix_of
from worker.image.supervisor import CannotGoOn, Supervisor


def fetch_contents(supervisor: Supervisor, git: Git) -> "list[str]":
    """Returns the header's sentences. It may take half of the time that is left."""
    remarks: list[str] = []
    deadline = supervisor.deadline
    supervisor.deadline -= (deadline - time.monotonic()) / 2
    try:
        _fetch(git, remarks)
    except CannotGoOn as ended:
        if ended.ending != "timeout":
            raise
        remarks.append("Time ran out while submodules or Git LFS files were fetched. The next turn goes on with them.")
    except (GitFailed, OSError) as error:
        remarks.append(f"Submodules or Git LFS files may be missing: {error_excerpt(error)}")
    finally:
        supervisor.deadline = deadline
    return remarks


def _fetch(git: Git, remarks: "list[str]") -> None:
    places = [(Path(), own_source())]
    if Path(".gitmodules").is_file() or PARKED.exists():
        # Its pool of threads would slow the start of all turns.
        from worker.image.checkout.submodules.updating import Submodules

        submodules = Submodules(git)
        try:
            submodules.update(own_source())
        except GitFailed as error:
            remarks.append(f"No submodule was fetched, as .gitmodules could not be read: {error_excerpt(error)}")
        remarks += submodules.remarks()
        places += submodules.present
    if with_lfs := [(folder, source) for folder, source in places if uses_lfs(folder, git_dir_of(folder))]:
        files = LfsFiles()
        for folder, source in with_lfs:
            if _route_lfs_config(git.within(folder), source):
                remarks += files.fetch(git.within(folder), git_dir_of(folder))
            else:
                remarks.append(f"Git LFS files are pointers, as {folder / '.lfsconfig'} names no HTTPS server by name.")


def _route_lfs_config(git: Git, source: Source) -> bool:
    """.lfsconfig often names the repository's own server, in some spelling. Any other is reached through `egress`.

    Returns whether the server may be asked.
    """
    if not (git.folder / ".lfsconfig").is_file():
        return True
    if not (url := lfs_setting(git, "lfs.url") or lfs_setting(git, "remote.origin.lfsurl")):
        return True
    address = address_of(url.rstrip("/").removesuffix("/info/lfs"), github_url())
    if address and source.route and address.url.lower() == source.url.lower():
        add_route(url, f"{source.route}.git/info/lfs")
        return True
    return address is not None and url.startswith("https://")


def route_contents(git: Git, source: Source) -> None:
    """For a sandbox that works in a checkout which a turn has prepared."""
    _route_lfs_config(git, source)
    for submodule in submodules_of(git, source):
        if submodule.source and is_clone(submodule.folder):
            route_contents(git.within(submodule.folder), submodule.source)


def prepare_lfs_pushes(git: Git, is_new: bool) -> "list[str]":
    """It comes after set-up, which may install hooks. Returns the header's sentences."""
    try:
        if is_new and (saved := os.environ.get("DREW_SAVED_DIR")):
            further = bundles_of(Path(saved), suffix_of(own_source().route))
            restore_objects(git, further if "DREW_IS_FURTHER" in os.environ else bundles_of(Path(saved)))
        if uses_lfs(Path(), Path(".git")) and has_git_lfs():
            ensure_pre_push(git)
    except (GitFailed, OSError) as error:
        return [f"Git LFS could not be made ready for a push: {error_excerpt(error)}"]
    return []
