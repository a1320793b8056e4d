"""The `CROWS_HOME` folder, as a place to keep private files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crows_shared.errors import Refusal


class HomeFolder:
    """A flock's folder, made on first use."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(os.path.abspath(os.path.expanduser(path)))
        with self.writing():
            _claim(self.path)
        if not os.access(self.path, os.W_OK | os.X_OK):
            raise self._unusable("it is not writable")

    def folder(self, name: str) -> Path:
        """A subfolder that stays private and out of git, even in a home shared with other files."""
        with self.writing():
            return _claim(self.path / name)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Report a failure to use the folder as a refusal."""
        try:
            yield
        except FileExistsError as error:
            raise self._unusable(f"{error.filename} is not a folder") from None
        except OSError as error:
            raise self._unusable(str(error.strerror).lower()) from None

    def _unusable(self, cause: str) -> Refusal:
        return Refusal(f"Cannot keep the flock in {self.path}: {cause}. Set CROWS_HOME to a writable folder.")


def _claim(folder: Path) -> Path:
    """Make `folder`, private and ignored by git. One that has another use is left as it is."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    spare = not os.listdir(folder) and not folder.samefile(".")
    if (spare or folder.name == ".crows") and folder.stat().st_uid == os.geteuid():
        folder.chmod(folder.stat().st_mode & 0o700)
        if not (ignore := folder / ".gitignore").exists():
            ignore.write_text("*\n")
    return folder
