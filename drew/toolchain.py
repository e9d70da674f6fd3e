"""What a repository's files say about the hosts and the tools that it needs."""

import re
from collections.abc import Mapping

_HOST = r"https://(?:[^/@\s\"]*@)?([A-Za-z0-9.-]+(?::\d+)?)"
# Where each kind of file keeps its download addresses. Its other links, such as those for funding, are not wanted.
_ADDRESSES = {
    "package-lock.json": rf'"resolved": "{_HOST}',
    "yarn.lock": rf'resolved "{_HOST}',
    "pnpm-lock.yaml": rf"tarball: {_HOST}",
    "uv.lock": rf'(?:url|registry) = "{_HOST}',
    "pylock.toml": rf'(?:url|index) = "{_HOST}',
    "poetry.lock": rf'(?m)^url = "{_HOST}',
    "Pipfile.lock": rf'"url": "{_HOST}',
    "requirements.txt": rf"(?:index-url|-i)[ =]+{_HOST}",
    "Gemfile.lock": rf"remote: {_HOST}",
    "Cargo.lock": rf'"sparse\+{_HOST}',
    "go.sum": r"(?!)()",
}
_COMPOSE = re.compile(r"(docker-)?compose\.ya?ml")


def is_telling(path: str) -> bool:
    name = path.rpartition("/")[2]
    is_workflow = path.startswith(".github/workflows/")
    return name in (*_ADDRESSES, ".gitmodules", ".gitattributes") or is_workflow or bool(_COMPOSE.fullmatch(path))


def lock_file_hosts(files: Mapping[str, str]) -> dict[str, list[str]]:
    """For each lock file, the hosts that it downloads from. Many name none."""
    patterns = {path: _ADDRESSES.get(path.rpartition("/")[2]) for path in files}
    return {
        path: sorted({host.lower() for host in re.findall(one, files[path])}) for path, one in patterns.items() if one
    }


def unsupported(files: Mapping[str, str]) -> list[str]:
    workflows = "\n".join(text for path, text in files.items() if path.startswith(".github/workflows/"))
    has_services = any(map(_COMPOSE.fullmatch, files)) or re.search(r"(?m)^\s+services:", workflows)
    has_lfs = any("filter=lfs" in text for path, text in files.items() if path.endswith(".gitattributes"))
    found = {
        "It has submodules, which a turn cannot fetch: their folders stay empty.": ".gitmodules" in files,
        "It uses Git LFS: a turn sees the pointer files, and cannot push large ones.": has_lfs,
        "Its tests seem to need services, such as a database: a turn cannot start containers.": has_services,
    }
    return [sentence for sentence, applies in found.items() if applies]
