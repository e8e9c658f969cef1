"""The connections to one database: signing on, trying again, and stopping at once."""

import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

from tenacity import RetryCallState, Retrying, wait_exponential

from migrate.core import MigrateError
from migrate.database import jdbc, odbc
from migrate.database.address import Address, ask_password, find_password
from migrate.database.connection import Access, Connection
from migrate.database.errors import DriverError
from migrate.database.jvm import leaving_java
from migrate.database.properties import SIGN_ON_SECONDS

RETRIES = 10
RETRIES_OF_FIRST_CONTACT = 3  # a host that has never answered is more likely misspelt than down
FIRST_WAIT, LONGEST_WAIT = 0.5, 30.0
# For so many seconds, other sources with the same address get the same answer without asking the host.
REFUSAL_STANDS, SILENCE_STANDS = 30.0, 1.0

log = logging.getLogger("migrate")
Result = TypeVar("Result")

# One sign-on at a time, so that a refusal is known before the next attempt. Three can disable a profile.
_signing_on: dict[Address, threading.Lock] = defaultdict(threading.Lock)
_failed_sign_ons: dict[Address, tuple[float, str]] = {}


class ConnectionOptions(Protocol):
    @property
    def connection(self) -> Any: ...
    @property
    def user(self) -> str | None: ...
    @property
    def password(self) -> str | None: ...
    @property
    def jar(self) -> str | None: ...
    @property
    def driver(self) -> str | None: ...
    @property
    def retries(self) -> int | None: ...


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """A driver that waits on a socket ignores Ctrl-C, so it gets a thread that nothing need wait for."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            with leaving_java():
                result = work()
            future.set_result(result)
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def outcome(future: Future[Result]) -> Result:
    while not future.done():
        wait([future], timeout=0.2)  # on Windows, Ctrl-C is seen only between waits
    return future.result()


class ConnectionPool:
    def __init__(self, options: ConnectionOptions, folder: Path, password_variable: str = "MIGRATE_PASSWORD") -> None:
        self._retries = options.retries
        self._password_variable = password_variable
        self._lock = threading.Lock()
        self._idle: dict[Access, list[Connection]] = defaultdict(list)
        self._busy: set[Connection] = set()
        self._connectors: dict[Access, Callable[[], Connection]] = {}
        self._stop = threading.Event()
        self._has_answered = False
        self._address: Address | None = None
        self._borrowed: Connection | None = None
        self.retried = 0
        self.closings = 0  # after each, the server may have started again unnoticed
        if isinstance(options.connection, str):
            connection = options.connection.strip()
            password = options.password or find_password(connection, options.user, password_variable)
            jars = [(folder / Path(jar).expanduser()).resolve() for jar in (options.jar or "").split(os.pathsep) if jar]
            self._address = Address(connection, options.user, password, tuple(jars), options.driver)
        else:
            self._borrowed = _borrow(options.connection)

    @property
    def name(self) -> str:
        return str(self._address or "an open connection")

    @property
    def is_borrowed(self) -> bool:
        return self._borrowed is not None

    def run(self, what: str, work: Callable[[Connection], Result], access: Access = Access.READ) -> Result:
        """Do `work`, from its start again after a lost connection or a lock. `what` names it: "reading LIB.FILE"."""
        future = self.start(what, work, access)
        try:
            return outcome(future)
        finally:
            if not future.done():
                self.interrupt([future])

    def start(self, what: str, work: Callable[[Connection], Result], access: Access = Access.READ) -> Future[Result]:
        if self._address and access not in self._connectors:
            driver = jdbc if self._address.connection.lower().startswith("jdbc:") else odbc
            try:
                self._connectors[access] = driver.connector(self._address, access)
            except DriverError as error:
                raise MigrateError(self._scrub(f"the driver for {self.name} failed: {error}")) from None
        stop = self._stop
        return in_background(lambda: self._with_retries(what, work, access, stop))

    def interrupt(self, running: list[Future[Any]]) -> None:
        """Stop the work in hand, and give it a moment to tidy up."""
        self._stop.set()
        self._stop = threading.Event()
        with self._lock:
            for connection in self._busy:
                connection.interrupted = True
                in_background(connection.cancel)
        wait(running, timeout=1)

    def close(self) -> None:
        """Close the idle connections. Later work opens new ones."""
        with self._lock:
            connections = [connection for connections in self._idle.values() for connection in connections]
            self._idle.clear()
            self.closings += 1
        wait([in_background(connection.close) for connection in connections], timeout=2)

    def _with_retries(
        self, what: str, work: Callable[[Connection], Result], access: Access, stop: threading.Event
    ) -> Result:
        def is_worth_retrying(attempt: RetryCallState) -> bool:
            error = attempt.outcome and attempt.outcome.exception()
            if not isinstance(error, DriverError) or stop.is_set() or attempt.attempt_number > self._retries_allowed:
                return False
            return (
                error.locked
                or (error.lost and not self.is_borrowed)
                or (error.internal and attempt.attempt_number == 1)
            )

        def announce(attempt: RetryCallState) -> None:
            self.retried += 1
            error = self._scrub(str(attempt.outcome and attempt.outcome.exception()))
            counts = attempt.attempt_number, self._retries_allowed
            log.warning("%s: %s Retry %d of %d in %g s.", what, error, *counts, attempt.upcoming_sleep)

        def pause(seconds: float) -> None:
            if stop.wait(seconds):
                raise MigrateError(f"{what} was stopped.")

        waits = wait_exponential(multiplier=FIRST_WAIT, max=LONGEST_WAIT)
        try:
            retrying = Retrying(retry=is_worth_retrying, wait=waits, before_sleep=announce, sleep=pause)
            return retrying(lambda: self._attempt(work, access, stop))
        except DriverError as error:
            if self._address and not self._has_answered:
                problem = f"cannot reach {self.name}: {error} Check the host, the port and the firewall."
                raise self._note_failure(self._address, problem, SILENCE_STANDS) from None
            raise MigrateError(self._scrub(f"{what} failed: {error}")) from None

    @property
    def _retries_allowed(self) -> int:
        if self._retries is not None:
            return self._retries
        return RETRIES if self._has_answered or self.is_borrowed else RETRIES_OF_FIRST_CONTACT

    def _attempt(self, work: Callable[[Connection], Result], access: Access, stop: threading.Event) -> Result:
        with self._lock:
            connection = self._borrowed or (self._idle[access].pop() if self._idle[access] else None)
        connection = connection or self._sign_on(access)
        with self._lock:
            self._busy.add(connection)
            connection.interrupted = stop.is_set()
        reusable = False
        try:
            connection.heed_interruption()
            result = work(connection)
            reusable = True
            return result
        finally:
            connection.release()
            with self._lock:
                self._busy.discard(connection)
                if reusable and not connection.borrowed:
                    self._idle[access].append(connection)
            if not reusable and not connection.borrowed:
                with suppress(DriverError):
                    connection.close()
                self.close()  # what broke this connection has most likely broken the idle ones

    def _sign_on(self, access: Access) -> Connection:
        address = self._address
        assert address
        with _signing_on[address]:
            until, problem = _failed_sign_ons.get(address, (0.0, ""))
            if time.monotonic() < until:
                raise MigrateError(problem)
            try:
                connection = in_background(self._connectors[access]).result(timeout=SIGN_ON_SECONDS)
            except TimeoutError:
                problem = (
                    f"{self.name} did not answer a sign-on within {SIGN_ON_SECONDS} s. Check the host and the port."
                )
                if self._has_answered:
                    raise DriverError(problem, "08001") from None
                raise self._note_failure(address, problem, SILENCE_STANDS) from None
            except DriverError as error:
                if error.untrusted:
                    problem = f"the TLS certificate of {self.name} is not trusted: {error}"
                    raise self._note_failure(address, problem, SILENCE_STANDS) from None
                if not error.refusal:
                    raise
                ask_password.cache_clear()
                problem = (
                    f"{self.name} refused the sign-on: {error} It is not tried again, which could disable the user."
                )
                if not address.password:
                    problem += f" If a password is needed, set {self._password_variable}."
                raise self._note_failure(address, problem, REFUSAL_STANDS) from None
        self._has_answered = True
        return connection

    def _note_failure(self, address: Address, problem: str, seconds: float) -> MigrateError:
        _failed_sign_ons[address] = time.monotonic() + seconds, self._scrub(problem)
        return MigrateError(self._scrub(problem))

    def _scrub(self, message: str) -> str:
        return self._address.scrub(message) if self._address else message


def _borrow(connection: Any) -> Connection:
    try:
        if hasattr(connection, "jconn"):
            return jdbc.JdbcConnection(connection.jconn, borrowed=True)
        if hasattr(connection, "getinfo"):
            return odbc.OdbcConnection(connection, borrowed=True)
    except DriverError as error:
        raise MigrateError(f"the connection cannot be used: {error}") from None
    raise MigrateError(f"a {type(connection).__name__} is not an open JayDeBeApi or pyodbc connection.")
