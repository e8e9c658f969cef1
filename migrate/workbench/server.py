"""The web application: one page for all screens, and the project's reports."""

import socket
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, PlainTextResponse, Response
from nicegui import app, ui

from migrate.api import Project, Workspace
from migrate.core import MigrateError, keep_freed_memory
from migrate.workbench.data_screen import DataScreen
from migrate.workbench.guard import Guard
from migrate.workbench.mapping_screen import MappingScreen
from migrate.workbench.overview_screen import OverviewScreen
from migrate.workbench.review_screen import ReviewScreen
from migrate.workbench.runs_screen import RunsScreen
from migrate.workbench.screen import Screen, templates

SCREENS: dict[str, type[Screen]] = {
    screen.name: screen for screen in (OverviewScreen, DataScreen, MappingScreen, ReviewScreen, RunsScreen)
}
_RECONNECT_SECONDS = 60  # a tab's unsaved edits are kept that long


def serve(project: Project, listener: socket.socket, token: str) -> None:
    # Left to itself, glibc keeps freed blocks of up to 32 MiB for each thread that has read a source.
    keep_freed_memory(block=2**20, in_all=2**17)
    workspace, site = Workspace(project), FastAPI(openapi_url=None)
    style = templates().get_template("workbench.css").render()

    @site.get(f"/{token}/pages/{{name:path}}")
    def report(name: str) -> Response:
        try:
            headers = {"Content-Security-Policy": "sandbox allow-scripts", "Cache-Control": "no-store"}
            return FileResponse(project.page(name), headers=headers)
        except (MigrateError, OSError):
            return PlainTextResponse("There is no such report in the project.", 404)

    @ui.page("/")
    def page(request: Request) -> None:
        ui.add_css(style)
        screen = SCREENS.get(request.query_params.get("screen", ""), OverviewScreen)
        screen(workspace, request.query_params).open(SCREENS)

    app.middleware_stack = None  # NiceGUI has one application, which an earlier call may have started
    ui.run_with(
        site,
        mount_path=f"/{token}",
        title="migrate workbench",
        favicon=Path(__file__).with_name("static") / "icon.svg",
        dark=None,
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=_RECONNECT_SECONDS,
        message_history_length=50,
        gzip_middleware_factory=None,
        cache_control_directives="private, max-age=86400",
        show_welcome_message=False,
    )
    guarded = Guard(site, listener.getsockname()[1], token)
    settings = uvicorn.Config(
        guarded, log_level="warning", access_log=False, proxy_headers=False, loop="asyncio", timeout_graceful_shutdown=1
    )
    try:
        uvicorn.Server(settings).run([listener])
    finally:
        workspace.close()
