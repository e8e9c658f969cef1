"""A run's folder: what is in it, who may write to it, and how an earlier run's files are cleared away."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from migrate.core.errors import MigrateError, Place
from migrate.core.files import flush, publish, replacing
from migrate.sources.snapshot import MANIFEST
from migrate.store.audit_files import file_name
from migrate.store.plan_result import PlanResult
from migrate.store.result import FORMAT, Recorded, RunResult, read_recorded
from migrate.store.run_log import logging_to

OWN_NAMES = (
    *("run.json", "run.log", "rejects.csv", "differences.csv", "report.html"),
    *("snapshot", "audit", ".work", ".lock"),
)
SET_ASIDE = ".previous"


@dataclass(frozen=True)
class RunFolder:
    path: Path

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

    def snapshot(self, source: str) -> Path:
        return self.path / "snapshot" / file_name(source)

    def finished_snapshot(self, source: str) -> Path | None:
        """For a resumed run, which then needs the host no more."""
        return self.snapshot(source) if (self.snapshot(source) / MANIFEST).is_file() else None

    def read(self) -> RunResult:
        try:
            recorded = read_recorded(self.result_file, FORMAT)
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
            return "steps" in json.loads(self.result_file.read_bytes())
        return False

    def write(self, result: Recorded) -> None:
        with replacing(self.result_file) as partial:
            partial.write_text(result.model_dump_json(indent=1, exclude_none=True) + "\n", encoding="utf-8")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Holds the folder for this run alone, and keeps the run's log in it."""
        from filelock import FileLock, Timeout  # which those who only read the folder need not wait for

        lock = self.path / ".lock"
        if not (lock.exists() or self.result_file.exists()):
            for name in ("snapshot", "audit", ".work"):
                if (self.path / name).exists():
                    raise MigrateError(f"has a `{name}` that no run wrote. Choose another --out.", Place(self.path))
        with ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(lock, timeout=0))
                stack.enter_context(logging_to(self.path / "run.log"))
            except Timeout:
                problem = "is in use by another run. Wait, or choose another --out."
                raise MigrateError(problem, Place(self.path)) from None
            except OSError as error:
                problem = f"cannot be written: {error.strerror}. Choose another --out."
                raise MigrateError(problem, Place(self.path)) from None
            yield

    def published(self) -> list[Path]:
        """The load files that an earlier run may have left under their final names."""
        earlier = self.earlier()
        names = list(earlier.checksums) if earlier else []
        names += [final for _, final in self._announced()]
        return self._files(names)

    def _files(self, names: Iterable[str]) -> list[Path]:
        paths = [self.path / name for name in dict.fromkeys(names)]
        return [path for path in paths if path.is_file() and path.resolve().is_relative_to(self.path.resolve())]

    def _put_aside(self) -> list[Path]:
        """What `set_aside` has kept."""
        names = [self.rejects.name, self.differences.name, self.report.name, self.result_file.name]
        with suppress(OSError, ValueError):
            names += RunResult.model_validate_json((self.path / f"run.json{SET_ASIDE}").read_bytes()).checksums
        return self._files(name + SET_ASIDE for name in names)

    def publish(self, moves: list[tuple[Path, Path]]) -> None:
        """Gives finished files their names, all or none. The moves are noted first, in case the run dies amid them."""
        with replacing(self.work / "publishing.json") as note:
            note.write_text(json.dumps([[path.relative_to(self.path).as_posix() for path in move] for move in moves]))
        try:
            for partial, final in moves:
                final.parent.mkdir(parents=True, exist_ok=True)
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
            for path in self._put_aside():
                path.unlink()
        for path in [*delivered, self.rejects, self.differences, self.report, self.result_file]:
            aside = path.with_name(path.name + SET_ASIDE)
            if path.is_file() and aside.exists():  # a failed run's, which must not displace the last good one's
                path.unlink()
            elif path.is_file():
                path.replace(aside)

    def clear(self, also: Iterable[Path], *, resume: bool, keep_snapshot: bool) -> Path:
        """Moves earlier files out of the way at once. The caller deletes the folder that is returned, at leisure."""
        self.withdraw()
        stale = [*self.published(), *also, self.rejects, self.differences, self.report]
        stale += [*self._put_aside(), self.audit, *([] if keep_snapshot or resume else [self.path / "snapshot"])]
        trash = self.work / "trash"
        shutil.rmtree(trash, ignore_errors=True)
        if not resume:  # the journal first, so that no moment leaves one without the files that it describes
            stale += [self.journal, *self.work.glob("*")]
        trash.mkdir(parents=True)
        for number, path in enumerate(stale):
            if path.exists():
                path.rename(trash / str(number))
        self.audit.mkdir()
        return trash
