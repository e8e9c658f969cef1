"""Writes an inspection's files. People edit them, so nothing that is there is lost."""

import re
from itertools import count
from pathlib import Path

from migrate.core import MigrateError, Mistake, Place, replacing, writing_to

_MAX_STEM_LENGTH = 100


class InspectionFiles:
    def __init__(self) -> None:
        self._texts: dict[Path, str] = {}
        self._taken: set[str] = set()

    def add(self, folder: Path, stem: str, suffix: str, text: str) -> Path:
        """Under a name that every file system takes, and that no other file of this inspection has."""
        stem = re.sub(r'^\.|[\0-\x1f/\\:*?"<>|]', "_", stem[:_MAX_STEM_LENGTH])
        paths = (folder / f"{stem}{f'_{number}' * (number > 1)}{suffix}" for number in count(1))
        path = next(path for path in paths if str(path.resolve()).upper() not in self._taken)
        self._taken.add(str(path.resolve()).upper())
        self._texts[path] = text
        return path

    def add_mapping(self, path: Path, text: str) -> None:
        if str(path.resolve()).upper() in self._taken:
            raise MigrateError("is where a layout goes. Give the mapping another name.", Place(path))
        if path.exists() and not _holds(path, text):
            raise MigrateError("exists, and a draft does not replace a mapping. Give another name.", Place(path))
        self._texts[path] = text

    def write(self) -> list[Mistake]:
        """Returns a note for each earlier file that was kept under another name."""
        notes = []
        for path, text in self._texts.items():
            with writing_to(path, "Choose another place."):
                if not _holds(path, text):
                    notes += _write(path, text)
        return notes


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


def _write(path: Path, text: str) -> list[Mistake]:
    notes = []
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(text.encode())
        if path.is_file():
            kept = next(
                kept for number in count(1) if not (kept := path.with_name(f"{path.name}.{number}.bak")).exists()
            )
            path.rename(kept)
            notes.append(Mistake(f"has changed. The earlier one is now {kept.name}.", Place(path)))
    return notes
