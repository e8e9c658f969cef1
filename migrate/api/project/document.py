"""A text file that others may change too. A save is atomic, can be undone, and never replaces what it has not seen."""

import shutil
import threading
from pathlib import Path

from migrate.core import MigrateError, Place, read_yaml_file, replacing, writing_to

_UNDO_STEPS = 200


class Conflict(MigrateError):
    """The file is no longer what a change was made to."""


class Document:
    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        self._saves: list[tuple[str, str]] = []  # the text before and after

    def read(self) -> str:
        try:
            return read_yaml_file(self.path).decode()
        except UnicodeDecodeError:
            raise MigrateError("is not UTF-8 text. Save it as UTF-8.", Place(self.path)) from None

    def save(self, text: str, over: str) -> None:
        with self._lock:
            if text != over:
                self._write(text, over)
                self._saves = [*self._saves[1 - _UNDO_STEPS :], (over, text)]

    @property
    def can_undo(self) -> bool:
        return bool(self._saves)

    def undo(self) -> None:
        with self._lock:
            if not self._saves:
                raise MigrateError("There is no save to undo.")
            before, after = self._saves[-1]
            if self.read() != after:
                raise Conflict(f"{self.path.name} has changed since that save, and undoing it would lose the change.")
            self._write(before, after)
            self._saves.pop()

    def _write(self, text: str, over: str) -> None:
        with writing_to(self.path, "Nothing was saved."):
            self.path.open("r+b").close()  # a rename would also replace a file that is read-only
            with replacing(self.path, 0o600) as partial:
                partial.write_bytes(text.encode())
                shutil.copymode(self.path, partial)
                if self.read() != over:
                    raise Conflict(f"{self.path.name} has changed meanwhile, so nothing was saved.")
