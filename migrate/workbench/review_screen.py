"""Suspect terms, duplicates and code tables, decided here and saved to their workbooks."""

from collections.abc import Hashable, Iterable

from migrate.api import Answers, Task, Workspace, code_sheets, refresh_codes, review_sheets
from migrate.workbench.screen import Form, Screen

PAGE_LINES = 50


class ReviewScreen(Screen):
    name = "review"

    def __init__(self, workspace: Workspace, query: Form) -> None:
        super().__init__(workspace, query)
        self.sheets: list[Answers] = []  # only ever added to, since the page knows them by their places
        self.chosen = self.start = 0
        self.words, self.only_open = "", False
        self.found: list[int] = []  # the lines that the search leaves
        self.sensitive: list[str] = []
        self.task: Task | None = None
        self._searched: Hashable = None

    @property
    def shown(self) -> list[int]:
        return self.found[self.start : self.start + PAGE_LINES]

    def stamp(self) -> Hashable:
        return super().stamp(), self.project.stamps(self.project.contents().workbooks)

    def load(self) -> None:
        self.task = self.workspace.tasks.all().get("profile")
        if self._searched != (stamp := self.project.stamps(self.contents.workbooks)):
            self._searched = stamp
            for name in self.contents.mappings:
                self._add(code_sheets(self.workspace.mapping(name)))
            for name in self.contents.workbooks:
                self._add(review_sheets(self.project, name))
        for answers in self.sheets:
            with self.reporting(self.load_problems):
                answers.reload()
        if self.sheets and not self.sheets[self.chosen].lines:
            self.chosen = next((number for number, each in enumerate(self.sheets) if each.lines), 0)
        self.sensitive = [name.lower() for name in self.workspace.sensitive_columns()]
        if self.sheets:
            self.found = self.sheets[self.chosen].search(self.words, only_open=self.only_open, sensitive=self.sensitive)
        self.start = self.start if self.start < len(self.found) else 0

    def on_sheet(self, form: Form) -> None:
        self.chosen, self.start, self.words = int(form["sheet"]), 0, ""

    def on_search(self, form: Form) -> None:
        self.words, self.only_open, self.start = form["words"], "only_open" in form, 0

    def on_page(self, form: Form) -> None:
        self.start = max(self.start + int(form["by"]) * PAGE_LINES, 0)

    def on_answer(self, form: Form) -> None:
        self.sheets[int(form["sheet"])].answer(int(form["line"]), form["heading"], form["value"])

    def on_save(self, _: Form) -> None:
        self.sheets[self.chosen].save()
        self.notice = f"Saved {self.sheets[self.chosen].file}."

    def on_discard(self, _: Form) -> None:
        self.sheets[self.chosen].typed.clear()

    def on_settle(self, form: Form) -> None:
        self.sheets[self.chosen].settle(keep_own="own" in form)

    def on_codes(self, form: Form) -> None:
        refresh_codes(self.workspace.mapping(form["file"]))
        self.notice = "The code tables are up to date."

    def _add(self, found: Iterable[Answers]) -> None:
        known = {(each.path, each.sheet.name) for each in self.sheets}
        with self.reporting(self.load_problems):
            self.sheets += [each for each in found if (each.path, each.sheet.name) not in known]
