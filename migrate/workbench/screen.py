"""What all screens share. An action changes a screen's state, and then its template is drawn again."""

import asyncio
import logging
import time
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import ClassVar
from urllib.parse import quote, urlencode

from jinja2 import ChoiceLoader, Environment, PackageLoader
from markupsafe import Markup
from nicegui import ui
from nicegui.events import GenericEventArguments

from migrate.api import Contents, Workspace
from migrate.core import MigrateError
from migrate.report import page_templates
from migrate.workbench.elements import PART_END, Panel

Form = Mapping[str, str]

_SECONDS_BETWEEN_LOOKS = 0.4

log = logging.getLogger("migrate")


def link(screen: str, **query: object) -> str:
    return "?" + urlencode({"screen": screen} | {name: value for name, value in query.items() if value is not None})


@cache
def templates() -> Environment:
    """Those of the reports, and the screens' own."""
    loader = ChoiceLoader([PackageLoader("migrate.workbench"), PackageLoader("migrate.report.pages")])
    both = page_templates().overlay(loader=loader, bytecode_cache=None, cache_size=50)
    both.globals = both.globals | {"link": link, "page": lambda name: f"pages/{quote(name)}", "end": Markup(PART_END)}
    return both


class Screen:
    """`data-action="NAME"` in its template calls `on_NAME`. Each panel shows the template's macro of its name."""

    name: ClassVar[str]
    panel_names: ClassVar[tuple[str, ...]] = ("side", "content")

    def __init__(self, workspace: Workspace, query: Form) -> None:
        self.workspace, self.project = workspace, workspace.project
        self.contents = Contents()
        self.notice, self.problems = "", list[str]()  # of the last action
        self.load_problems: list[str] = []
        self.next_page = ""
        self.more_after = 0.0  # if not 0, there is more to show when the person has paused for that many seconds
        self._panels: dict[str, Panel] = {}
        self._turn = asyncio.Lock()
        self._latest: Form = {}
        self._seen: Hashable = None
        self._acted = 0.0

    def load(self) -> None:
        """Works out what the template shows."""

    def stamp(self) -> Hashable:
        """It changes when the screen must be drawn again, though nobody has acted here."""
        return repr((self.project.contents(), self.workspace.tasks.all(), self.workspace.tasks.running()))

    def lay_out(self) -> None:
        for name in self.panel_names:
            self.add_panel(name)

    def show_editor(self) -> None:
        """If it has one."""

    def on_dismiss(self, _: Form) -> None:
        """Any action clears the notices."""

    def on_stop(self, form: Form) -> None:
        self.workspace.tasks.stop(form["out"])

    def add_panel(self, name: str) -> None:
        self._panels[name] = Panel().classes(name).on("action", self.take)

    def open(self, screens: Iterable[str]) -> None:
        ui.page_title(f"{self.name.title()} · {self.project.folder.name} · migrate")
        with ui.element().classes("shell") as self._shell:
            Panel().classes("top").show(templates().get_template("shell.html").render(screen=self, screens=screens))
            self.add_panel("notices")
            self._panels["notices"].show("")
            with ui.element("main").classes(f"screen {self.name}-screen"):
                self.lay_out()
        ui.timer(_SECONDS_BETWEEN_LOOKS, self._look)

    async def take(self, event: GenericEventArguments) -> None:
        form = self._latest = {str(name): str(value) for name, value in event.args.items()}
        async with self._turn:
            is_overtaken = form["action"] == "type" and self._latest is not form
            self._shell.classes(add="busy")
            await asyncio.to_thread(self.act, form)
            if not is_overtaken:
                await self._draw()
            self._shell.classes(remove="busy")
            self._acted = time.monotonic()

    async def _look(self) -> None:
        is_idle = not self._turn.locked() and time.monotonic() - self._acted >= self.more_after
        if is_idle and self._shell.client.has_socket_connection:
            async with self._turn:
                if self.more_after or await asyncio.to_thread(self.stamp) != self._seen:
                    await self._draw()

    def act(self, form: Form) -> None:
        self.notice, self.problems = "", []
        with self.reporting(self.problems):
            getattr(self, f"on_{form['action']}")(form)

    async def _draw(self) -> None:
        for name, html in (await asyncio.to_thread(self._render)).items():
            self._panels[name].show(html)
        self.show_editor()
        if self.next_page:
            ui.navigate.to(self.next_page)

    def _render(self) -> dict[str, str]:
        self._seen, self.contents, self.load_problems = self.stamp(), self.project.contents(), []
        self.more_after = 0
        with self.reporting(self.load_problems):
            self.load()
        drawn = {}
        with self.reporting(self.problems):
            macros = vars(templates().get_template(f"{self.name}.html").make_module({"screen": self}))
            drawn = {name: str(macros[name]()) for name in self._panels if name != "notices"}
        shared = vars(templates().get_template("pieces.html").make_module({"screen": self}))
        return drawn | {"notices": str(shared["notices"]())}

    @contextmanager
    def reporting(self, problems: list[str]) -> Iterator[None]:
        """Whatever goes wrong is shown, and the screen stays usable."""
        try:
            yield
        except MigrateError as error:
            problems += self.project.shortened(str(error)).split("\n")
        except Exception:
            log.exception("The workbench could not do that.")
            problems.append("Something unexpected went wrong. The terminal has the details.")
