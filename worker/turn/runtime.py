"""The entrypoint and the skills, staged under `audit_dir`, where Docker can mount them."""

import functools
import hashlib
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader
from importlib.resources import files
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path

# The sandbox's programs keep their place in the package, so that they import each other by the same names.
PROGRAMS = Path("worker/image")
_HOST_MODULES = ("build.py", "builder.py", "tools_volume.py")
# The flags of a .pyc file that Python uses only if it has the hash of the source beside it (PEP 552).
_CHECKED_HASH = (0b11).to_bytes(4, "little")


def stage_runtime(root: Path) -> Path:
    """The folder is named by its content, so an upgrade changes nothing under a turn that is still running.

    It is cheap to call again, and then writes only the files that have been deleted or cut short.
    """
    digest, contents = _contents()
    folder = root / "runtime" / digest
    if lacking := [name for name, content in contents.items() if _size(f"{folder}/{name}") != len(content)]:
        for parent in {name.parent for name in lacking}:
            (folder / parent).mkdir(parents=True, exist_ok=True)
        for name in lacking:
            # A turn that is starting may read it at this moment.
            draft = folder / f"{name}.draft"
            draft.write_bytes(contents[name])
            draft.replace(folder / name)
        open_to_worker(folder)
    return folder


@functools.cache
def _contents() -> tuple[str, dict[Path, bytes]]:
    """Read once, because an upgrade may replace the package under a running engine."""
    plugin = Path(str(files("skills")))
    image = Path(str(files("worker.image")))
    programs = [path.relative_to(image) for path in (*image.rglob("*.py"), image / "hosts")]
    sources = {
        **{PROGRAMS / path: image / path for path in sorted(programs) if str(path) not in _HOST_MODULES},
        Path("plugin/.claude-plugin/plugin.json"): plugin / ".claude-plugin/plugin.json",
        **{"plugin/skills" / path.relative_to(plugin): path for path in sorted(plugin.glob("*/*.md"))},
    }
    contents = {name: source.read_bytes() for name, source in sources.items()}
    bytecode = {
        name.parent / "__pycache__" / f"{name.stem}.{sys.implementation.cache_tag}.pyc": _bytecode(source)
        for name, source in sources.items()
        if name.suffix == ".py"
    }
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:12], contents | bytecode


def _bytecode(source: Path) -> bytes:
    """A container cannot write to the folder, so without this it would compile every program in every turn.

    An image with another version of Python than the engine's passes over these files.
    """
    code = SourceFileLoader(source.stem, str(source)).get_code(source.stem)
    return MAGIC_NUMBER + _CHECKED_HASH + source_hash(source.read_bytes()) + marshal.dumps(code)


def _size(file: str) -> int | None:
    """Every turn asks this of a hundred files, and making a `Path` takes longer than asking."""
    try:
        return os.stat(file).st_size  # noqa: PTH116
    except (FileNotFoundError, NotADirectoryError):
        return None


def open_to_worker(folder: Path) -> None:
    """Lets the turn's user read the folder, whatever the umask. `audit_dir` keeps everyone else out."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
