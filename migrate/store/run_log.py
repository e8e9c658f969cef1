"""run.log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

# The steps of a plan run side by side, each with a log of its own.
_current_log: ContextVar[logging.Handler] = ContextVar("log")


class _QuietFileHandler(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk fails the run with its own message, not with a traceback for each line of the log."""


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    handler = _QuietFileHandler(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    logger = logging.getLogger("migrate")
    logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
    handler.addFilter(lambda _: _current_log.get(handler) is handler)  # a helper thread's lines go to every log
    logger.addHandler(handler)
    token = _current_log.set(handler)
    try:
        yield
    finally:
        _current_log.reset(token)
        logger.removeHandler(handler)
        with suppress(OSError):
            handler.close()
