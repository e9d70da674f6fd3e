"""The entrypoint and the skills, staged under `audit_dir`, where Docker can mount them."""

import hashlib
import shutil
from importlib.resources import files
from pathlib import Path


def stage_runtime(root: Path) -> Path:
    """The folder is named by its content, so an upgrade changes nothing under a turn that is still running."""
    plugin = Path(str(files("skills")))
    sources = {
        **{
            Path(name): Path(str(files("worker.image") / name))
            for name in ("entrypoint.py", "hosts", "rehearse.py", "save.py")
        },
        Path("plugin/.claude-plugin/plugin.json"): plugin / ".claude-plugin/plugin.json",
        **{"plugin/skills" / path.relative_to(plugin): path for path in sorted(plugin.glob("*/*.md"))},
    }
    contents = {name: source.read_bytes() for name, source in sources.items()}
    folder = root / "runtime" / hashlib.sha256(repr(contents).encode()).hexdigest()[:12]
    if not folder.exists():
        staging = folder.with_suffix(".tmp")
        shutil.rmtree(staging, ignore_errors=True)
        for name, content in contents.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(content)
        open_to_worker(staging)
        staging.rename(folder)
    return folder


def open_to_worker(folder: Path) -> None:
    """Whatever the umask, the worker's user can read it. `audit_dir` keeps everyone else out."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
