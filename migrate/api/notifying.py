"""Sends the verdict of a run through Apprise. Its URL is a secret, and nothing here can change the run's result."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from migrate.api import send_message
from migrate.report import VerdictMessage, message_of, message_of_stop

if TYPE_CHECKING:
    from migrate.store import PlanResult, RunResult

VARIABLE = "MIGRATE_NOTIFY"
PATIENCE_SECONDS = 20

_PROBLEMS = {
    send_message.SENT: "",
    send_message.NOT_UNDERSTOOD: "Apprise does not understand the URL. That of a webhook begins with jsons://",
    send_message.NOT_SENT: "the service refused it, or could not be reached",
}

RunOrPlan: TypeAlias = "RunResult | PlanResult"

log = logging.getLogger("migrate")


@contextmanager
def notifying(urls: Sequence[str], mapping: Path, out: Path) -> Iterator[Callable[[RunOrPlan], RunOrPlan]]:
    """Yields what sends a result, and gives it back. If the block raises instead, that is sent."""
    if not (urls := urls or os.environ.get(VARIABLE, "").split()):
        yield lambda result: result
        return

    def told(result: RunOrPlan) -> RunOrPlan:
        _attempt(urls, message_of(result, mapping, out))
        return result

    # Now, while someone is still looking, and not only at the end of the night.
    _attempt(urls, None)
    try:
        yield told
    except BaseException as error:
        _attempt(urls, message_of_stop(mapping, out, interrupted=not isinstance(error, Exception)))
        raise


def _attempt(urls: Sequence[str], message: VerdictMessage | None) -> None:
    """Without a message, the URLs are only checked."""
    for number, url in enumerate(urls, 1):
        if problem := _send({"url": url, **(asdict(message) if message else {})}):
            which = f" to URL {number}" * (len(urls) > 1)
            log.warning("The verdict %s sent%s: %s.", "was not" if message else "cannot be", which, problem)


def _send(request: dict[str, object]) -> str:
    """Returns what went wrong."""
    if find_spec("apprise") is None:
        return "--notify needs Apprise. Install it with: pip install 'as400-migrate[notify]'"
    try:
        done = subprocess.run(
            [sys.executable, "-P", send_message.__file__],
            input=json.dumps(request).encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"the service gave no answer in {PATIENCE_SECONDS} seconds"
    except OSError as error:
        return f"no process could be started ({error.strerror})"
    return _PROBLEMS.get(done.returncode, "Apprise failed")
