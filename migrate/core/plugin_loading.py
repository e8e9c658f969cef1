"""Finds a source or a target in another package, by its entry point. Nothing is looked up until a mapping names one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, get_origin

from pydantic import BeforeValidator

from migrate.core.environment import fill, filled, is_variable
from migrate.core.errors import MigrateError, Mistakes, nearest
from migrate.core.located_yaml import Entries, Text
from migrate.core.option_fields import option
from migrate.core.spec import NOWHERE, Located, Spec, validate

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_SECRET = re.compile("password|secret|token", re.IGNORECASE)


def _named(given: Any) -> Any:
    """The command line spells each as NAME=VALUE, and a list by giving its name again."""
    if not isinstance(given, list):
        return given
    if not all(isinstance(each, str) and "=" in each for each in given):
        raise ValueError("should give a name to each value")
    named: dict[str, list[str]] = {}
    for name, _, value in (each.partition("=") for each in given):
        named.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in named.items()}


class PluginSpec(Spec):
    plugin: Located | None = option("NAME", "The plug-in to use, from a package that is installed.")
    plugin_options: Annotated[dict[Located, Any], BeforeValidator(_named)] | None = option(
        "NAME=VALUE...", "The plug-in's own options."
    )

    def open_options(self) -> dict[str, Any]:
        """Those that may be recorded and compared. A password may well be corrected."""
        return {str(name): value for name, value in (self.plugin_options or {}).items() if not _SECRET.search(name)}

    def refuse_written_secrets(self) -> None:
        """Runs and drafts keep a copy of the options, and a command line shows in the process list."""
        for secret in _secrets(self.plugin_options):
            if not is_variable(secret):
                raise MigrateError(
                    'a password or token may not be written out. Write "${NAME}", and set that environment variable.',
                    secret.place.if_in_file,
                )


class Plugin:
    """A plug-in's class, with its options checked."""

    def __init__(self, group: str, spec: PluginSpec, base: type) -> None:
        self.name, self._place = str(spec.plugin), getattr(spec.plugin, "place", spec.place)
        spec.refuse_written_secrets()
        self._secrets = [fill(secret) for secret in _secrets(spec.plugin_options)]
        entry = self._entry_point(group)
        self.package = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module
        with self.failing_clearly("cannot be loaded"):
            self.cls = entry.load()
        if not (isinstance(self.cls, type) and issubclass(self.cls, base)):
            raise self.error(f"is not a subclass of migrate.plugins.{base.__name__}, which it must be here")
        self.options = self._checked(spec, getattr(self.cls, "Options", None))

    def error(self, problem: str) -> MigrateError:
        problem = f"plug-in {self.name} (from {self.package}) {problem.rstrip('.')}."
        for secret in filter(None, self._secrets):
            problem = problem.replace(secret, "***")
        return MigrateError(problem, self._place.if_in_file)

    @contextmanager
    def failing_clearly(self, what_failed: str) -> Iterator[None]:
        try:
            yield
        except MigrateError as error:
            raise self.error(f"{what_failed}: {error}") from None
        except (Exception, SystemExit) as error:
            raise self.error(f"{what_failed}: {type(error).__name__}: {error}") from error

    def _entry_point(self, group: str) -> "EntryPoint":
        from importlib.metadata import entry_points

        installed = entry_points(group=group)
        found = list(installed.select(name=self.name))
        if len(found) == 1:
            return found[0]
        if found:
            packages = " and ".join(sorted(each.dist.name for each in found if each.dist))
            problem = f"{packages} each have a plug-in {self.name}. Uninstall one."
        else:
            others = f" {nearest(self.name, sorted(installed.names))}" if installed else ""
            problem = f"no installed package has a plug-in {self.name} in {group}. Install it beside migrate.{others}"
        raise MigrateError(problem, self._place.if_in_file)

    def _checked(self, spec: PluginSpec, model: Any) -> Spec:
        if not (isinstance(model, type) and issubclass(model, Spec)):
            raise self.error("has an `Options` that is not a subclass of migrate.plugins.Options")
        mistakes, given = Mistakes(), Entries()
        given.place = self._place
        given.update(filled("plugin_options", spec.plugin_options or {}, mistakes))
        mistakes.raise_any()
        for name, value in given.items():  # one value will do for a list, as in our own options
            if (
                isinstance(value, str)
                and (field := model.model_fields.get(name))
                and get_origin(field.annotation) is list
            ):
                given[name] = [value]
        return validate(model, given)


def _secrets(value: Any, name: str = "") -> Iterator[Text]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _secrets(each, key)
    elif isinstance(value, list):
        for each in value:
            yield from _secrets(each, name)
    elif isinstance(value, str) and _SECRET.search(name):
        yield value if isinstance(value, Text) else Text.at(value, NOWHERE)
