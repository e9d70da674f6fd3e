"""`drew-install`: has DREW install what the dependency files say now, in the checkout in which it is run."""

import os
import signal
import sys
from pathlib import Path

# Python runs isolated here, so the staged copy of this package is not on its path.
sys.path.insert(0, str(Path(__file__).parents[2]))

from worker.image.checkout.further import further_repos
from worker.image.environment.activation import is_automatic
from worker.image.environment.receiving import install_again
from worker.image.supervisor import CannotGoOn, Supervisor


def main() -> None:
    folder = Path(sys.argv[1])
    for repo in further_repos():
        if Path.cwd().is_relative_to(repo.folder.resolve()):
            folder = repo.folder
            os.environ.update(repo.variables)
    os.chdir(folder)
    if not is_automatic():
        sys.exit(f'{os.environ["DREW_REPO"]} does not have `setup = "auto"`, so DREW cannot install for it now.')
    # Claude Code is writing the transcript, and shows this command as its progress.
    os.environ.pop("DREW_OUT_DIR", None)
    try:
        is_installed, lines = install_again(Supervisor((signal.SIGTERM, signal.SIGINT)))
    except CannotGoOn:
        sys.exit("It was stopped.")
    sys.stdout.write(lines)
    sys.exit(0 if is_installed else 1)


if __name__ == "__main__":
    main()
