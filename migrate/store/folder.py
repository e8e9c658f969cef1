"""A run's folder: what is in it, who may write to it, and how an earlier run's files are cleared away."""

import json
import logging
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Self

from migrate.core import MigrateError, Place, flush, publish, replacing, sha256
from migrate.sources import MANIFEST, snapshot_files
from migrate.store.audit_files import AuditFiles, file_name
from migrate.store.permissions import EVERYONE, OWNER, readers_of, restrict
from migrate.store.plan_result import PlanResult
from migrate.store.result import FORMAT, Recorded, RunResult, read_recorded
from migrate.store.run_log import logging_to
from migrate.store.written_files import WrittenFiles

_REPORTS = ("rejects.csv", "differences.csv", "held.csv", "report.html")
_REPLACED = ("run.json", *_REPORTS, "snapshot", "audit", ".work")
OWN_NAMES = (*_REPLACED, "run.log", ".lock")
_RESULT_KEYS = {"format", "status", "problems", "version"}  # other tools write a run.json too
SET_ASIDE = ".previous"

log = logging.getLogger("migrate")


@dataclass(frozen=True)
class RunFolder:
    path: Path
    # The mode bits that the delivered files may have, and those for all else that holds values.
    load_readers: int = EVERYONE
    readers: int = EVERYONE

    def for_sources(self, files: Iterable[Path], *, unseen: bool) -> Self:
        """`unseen` is for rows from a database or a frame, of which nobody can tell who may read them."""
        allowed = readers_of(files, self.path) & self.load_readers
        return replace(self, load_readers=allowed, readers=self.readers & (OWNER if unseen else allowed))

    @classmethod
    def of_snapshot(cls, given: str | Path | None) -> Self | None:
        """The folder that --snapshot names, if it is given."""
        if given and not Path(given).is_dir():
            raise MigrateError("is not the folder of an earlier run, so --snapshot cannot use it.", Place(Path(given)))
        return cls(Path(given).absolute()) if given else None

    @property
    def result_file(self) -> Path:
        return self.path / "run.json"

    @property
    def rejects(self) -> Path:
        return self.path / "rejects.csv"

    @property
    def differences(self) -> Path:
        """Only a run whose amounts do not reconcile has it."""
        return self.path / "differences.csv"

    @property
    def held(self) -> Path:
        """Only a delta that holds entities has it."""
        return self.path / "held.csv"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def audit(self) -> Path:
        """What verify, trace and diff need."""
        return self.path / "audit"

    @property
    def work(self) -> Path:
        """What an unfinished run needs to go on."""
        return self.path / ".work"

    @property
    def journal(self) -> Path:
        return self.work / "journal"

    @property
    def snapshots(self) -> Path:
        return self.path / "snapshot"

    @property
    def written(self) -> WrittenFiles:
        return WrittenFiles(self.audit / "written.json")

    def snapshot(self, source: str) -> Path:
        return self.snapshots / file_name(source)

    def finished_snapshot(self, source: str) -> Path | None:
        """For a resumed run, which then needs the host no more."""
        return self.snapshot(source) if (self.snapshot(source) / MANIFEST).is_file() else None

    def read(self) -> RunResult:
        try:
            recorded = read_recorded(self.result_file, FORMAT)
            if not recorded.keys() >= _RESULT_KEYS:
                raise ValueError
            if "steps" in recorded:
                steps = ", ".join(list(PlanResult.model_validate(recorded).runs)[:20])
                raise MigrateError(
                    f"holds a plan's run. Name the folder of one of its steps: {steps}", Place(self.path)
                )
            return RunResult.model_validate({**recorded, "folder": self.path})
        except OSError:
            raise MigrateError("holds no run.json. Name the folder that --out was given.", Place(self.path)) from None
        except (ValueError, LookupError, TypeError):
            raise MigrateError("is damaged, or no run wrote it. Restore it.", Place(self.result_file)) from None

    def earlier(self) -> RunResult | None:
        with suppress(MigrateError):
            return self.read()
        return None

    def holds_plan(self) -> bool:
        with suppress(OSError, ValueError, TypeError):
            return _is_result(self.result_file) and "steps" in json.loads(self.result_file.read_bytes())
        return False

    def write(self, result: Recorded) -> None:
        with replacing(self.result_file, self.readers) as partial:
            partial.write_text(result.model_dump_json(indent=1, exclude_none=True) + "\n", encoding="utf-8")

    def make(self, folder: Path) -> None:
        """One of its own, for rows."""
        folder.mkdir(self.readers, exist_ok=True)
        restrict(folder, self.readers)

    @contextmanager
    def writing(self, final: Path) -> Iterator[Path]:
        """Yields a path for a report, which takes its name if the block succeeds."""
        self.make(self.work)
        yield self.work / final.name
        self.publish_report(self.work / final.name, final)
        with suppress(OSError):  # an unfinished run has its work there
            self.work.rmdir()

    def publish_report(self, partial: Path, final: Path) -> None:
        restrict(partial, self.readers)
        self.discard([final])
        self.written.add({partial: sha256(partial)})
        publish(partial, final)

    def restrict_copies(self) -> None:
        """Their folders have guarded them so far. This still does when one is copied elsewhere."""
        for path in [*AuditFiles(self.audit).files(), *self._snapshot_files()]:
            restrict(path, self.readers)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Holds the folder for this run alone, and keeps the run's log in it."""
        from filelock import FileLock, Timeout  # which those who only read the folder need not wait for

        lock = self.path / ".lock"
        if not (_is_result(self.result_file) or self.written.path.exists()):
            for path in (self.path / name for name in _REPLACED):
                if path.is_file() or any(path.glob("*")):
                    raise MigrateError(
                        f"has a `{path.name}` that no run wrote. Choose another --out.", Place(self.path)
                    )
        with ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(lock, timeout=0))
                stack.enter_context(logging_to(self.path / "run.log"))
                restrict(self.path / "run.log", self.readers)
                if not self.written.path.exists():
                    self._list_written_files()
                if self.result_file.exists() and not _is_result(self.result_file):
                    self.discard([self.result_file])
            except Timeout:
                problem = "is in use by another run. Wait, or choose another --out."
                raise MigrateError(problem, Place(self.path)) from None
            except OSError as error:
                problem = f"cannot be written: {error.strerror}. Choose another --out."
                raise MigrateError(problem, Place(self.path)) from None
            yield

    def _list_written_files(self) -> None:
        """Release 0.1.0 kept no such list. Its run.json has the checksums of its load files."""
        found: dict[Path, str] = {}
        for suffix in "", SET_ASIDE:
            if _is_result(record := self.path / f"run.json{suffix}"):
                found |= {path: sha256(path) for path in self._files(name + suffix for name in _REPORTS)}
                for name, code in _checksums_in(record).items():
                    found |= {path: code for path in self._files([name + suffix]) if sha256(path) == code}
        self.make(self.audit)
        self.written.add(found)

    def published(self) -> list[Path]:
        """The load files that an earlier run may have left under their final names."""
        return self._files([*_checksums_in(self.result_file), *(final for _, final in self._announced())])

    def refuse_others_files(self, finals: Iterable[Path]) -> None:
        """A run may take these names only from files that a run wrote."""
        published, written = set(self.published()), self.written
        for path in finals:
            if path.is_symlink() or (path.is_file() and path not in published and path not in written):
                raise MigrateError(f"{path} is a file that no run wrote. Move it, or choose another name or --out.")

    def _files(self, names: Iterable[str]) -> list[Path]:
        paths = [self.path / name for name in dict.fromkeys(names)]
        return [path for path in paths if path.is_file() and path.resolve().is_relative_to(self.path.resolve())]

    def _put_aside(self) -> list[Path]:
        """What `set_aside` has kept."""
        names = [*_REPORTS, *_checksums_in(self.path / f"run.json{SET_ASIDE}"), self.result_file.name]
        return self._files(name + SET_ASIDE for name in names)

    def publish(self, moves: list[tuple[Path, Path]], checksums: Mapping[Path, str]) -> None:
        """Gives finished files their names, all or none. The moves are noted first, in case the run dies amid them.

        `checksums` are those of the files that are delivered.
        """
        self.written.add(checksums)
        with replacing(self.work / "publishing.json") as note:
            note.write_text(json.dumps([[path.relative_to(self.path).as_posix() for path in move] for move in moves]))
        try:
            for partial, final in moves:
                final.parent.mkdir(parents=True, exist_ok=True)
                restrict(partial, self.load_readers)
                flush(partial)
            for partial, final in moves:
                publish(partial, final)
        except BaseException:
            self.withdraw()
            raise

    def withdraw(self) -> None:
        """Takes back the names that an unfinished run gave."""
        for partial, final in self._announced():
            if (self.path / final).is_file() and not (self.path / partial).exists():
                (self.path / final).replace(self.path / partial)

    def _announced(self) -> list[list[str]]:
        try:
            return list(json.loads((self.work / "publishing.json").read_bytes()))
        except (OSError, ValueError):
            return []

    def set_aside(self) -> None:
        """A run that could not start destroys nothing, but what came before must not pass for its work."""
        self.withdraw()
        if delivered := self.published():
            self.discard(self._put_aside())
        for path in [*delivered, *self._files([*_REPORTS, self.result_file.name])]:
            aside = path.with_name(path.name + SET_ASIDE)
            if aside.exists():  # this is a failed run's, which must not displace the last good one's
                self.discard([path])
            else:
                path.replace(aside)

    def clear(self, also: Iterable[Path], *, resume: bool, kept: Collection[Path]) -> Path:
        """Moves earlier files out of the way at once, but for the snapshots in `kept`.

        The caller deletes the folder that is returned, at leisure.
        """
        self.withdraw()
        trash = self.work / "trash"
        self.make(self.work)
        shutil.rmtree(trash, ignore_errors=True)
        stale = self._written_among([*self.published(), *also, *self._files(_REPORTS), *self._put_aside()])
        stale += AuditFiles(self.audit).files()
        if not resume:  # the journal first, so that no moment leaves one without the files that it describes
            stale += [path for path in self._snapshot_files() if path.parent not in kept]
            stale += [self.journal, *self.work.glob("*")]
        trash.mkdir()
        for number, path in enumerate(stale):
            if path.exists():
                path.rename(trash / str(number))
        self.written.clear()
        for folder in [*self.snapshots.glob("*/"), *self.audit.glob("records-*/"), self.snapshots]:
            with suppress(OSError):  # it holds something still
                folder.rmdir()
        self.make(self.audit)
        return trash

    def _snapshot_files(self) -> list[Path]:
        return [path for folder in self.snapshots.glob("*/") for path in snapshot_files(folder)]

    def discard(self, paths: Iterable[Path]) -> None:
        """Frees their names."""
        for path in self._written_among(paths):
            path.unlink()

    def _written_among(self, paths: Iterable[Path]) -> list[Path]:
        """The others make way under a new name."""
        written, own, audit_files = self.written, [], set(AuditFiles(self.audit).files())
        for path in filter(Path.is_file, dict.fromkeys(paths)):
            is_result = path.name.removesuffix(SET_ASIDE) == self.result_file.name and _is_result(path)
            if is_result or path.is_relative_to(self.audit) or path in audit_files or path in written:
                own.append(path)
            else:
                names = (path.with_name(f"{path.stem}.kept-{number}{path.suffix}") for number in count(1))
                kept = path.rename(next(name for name in names if not name.exists()))
                log.warning("%s is not as a run wrote it, so it is kept as %s.", path, kept.name)
        return own


def _is_result(path: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return bool(json.loads(path.read_bytes()).keys() >= _RESULT_KEYS)
    return False


def _checksums_in(result_file: Path) -> dict[str, str]:
    with suppress(OSError, ValueError):
        return RunResult.model_validate_json(result_file.read_bytes()).checksums
    return {}
