"""One server and one browser for all. Each test gets the project's folder anew, and waits only for what it can see."""

import http.client
import re
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

import migrate
from migrate.profiler.review.review_file import Review, read_review, write_review

PATIENCE = 90_000  # milliseconds, for a first run that compiles its kernels
MARKUP = "<img src=x onerror=alert(1)>"
MAPPING = """\
# Customers
sources:
  PERSON: {file: person.csv, key: [ID]}
  LANDS: {file: lands.csv, key: [OLD]}
target: {protocol: protocol.yaml, file: load.txt}
max_rejects: 3
from: PERSON
records:
  - record: PER
    fields:
      NUMBER:   (ID)   # as it was
      NAME: NAME
      CARD: CARD
      LAND: lookup(LANDS.NEW, LAND)
"""
FILES = {
    "mapping.yaml": MAPPING,
    "person.csv": f"ID,NAME,CARD,LAND\n1,Ana,4111222233,P\n2,{MARKUP},4111555566,P\n3,Eva,4111777788,P\n"
    "4,Luc,4111999900,P\n5,Bo,4111000011,S\n",
    "lands.csv": "OLD,NEW\nP,PT\n",
    "protocol.yaml": "records:\n  PER: {NUMBER: digits(2), NAME: char(30), CARD: char(10),"
    " LAND: {type: char(2), allowed: [PT, SE]}}\n",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    command = [sys.executable, "-m", "migrate", "workbench", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        process.folder, process.address = folder, re.search(r"http\S+", process.stdout.readline())[0]
        process.host, process.token = urlsplit(process.address).netloc, process.address.partition("token=")[2]
        yield process
        process.terminate()


@pytest.fixture(scope="module")
def browser(chromium):
    expect.set_options(timeout=PATIENCE)
    context = chromium.new_context()
    context.set_default_timeout(PATIENCE)
    yield context
    expect.set_options(timeout=None)


@pytest.fixture
def project(server):
    empty(server.folder)
    for name, text in FILES.items():
        (server.folder / name).write_text(text)
    return server.folder


@pytest.fixture
def visit(server, browser, project):
    """A script error, an alert or a request to another host fails the test. `page.heard` is all that its socket got."""
    faults = []

    def open_screen(screen):
        page = browser.new_page()
        page.heard = []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (dialog.type == "alert" and faults.append(dialog.message), dialog.accept()))
        page.on("request", lambda request: urlsplit(request.url).netloc == server.host or faults.append(request.url))
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: page.heard.append(str(frame))))
        page.goto(f"http://{server.host}/{server.token}/?screen={screen}")
        return page

    yield open_screen
    for page in browser.pages:
        page.close()
    assert faults == []


def empty(folder):
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def change(project, old, new, name="mapping.yaml"):
    """At once, as editors save."""
    text = (project / name).read_text()
    assert old in text
    (project / ".saving").write_text(text.replace(old, new))
    (project / ".saving").replace(project / name)


def press(page, name):
    page.get_by_role("button", name=name).click()


def row(page, name):
    return page.locator(f'[data-rule$="/{name}"]')


def opened(page, name):
    page.locator(f'.editor[data-subject$="{name}"] .cm-focused').wait_for()


def type_rule(page, name, text):
    row(page, name).click()
    opened(page, name)
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.insert_text(text)
    expect(row(page, name)).to_contain_text(text)


def saved(page, name):
    expect(page.get_by_role("status")).to_contain_text(f"Saved {name}")


def test_a_typed_rule_shows_its_values_and_is_saved_and_undone(visit, project):
    page = visit("mapping")
    expect(row(page, "NAME")).to_contain_text(MARKUP)

    type_rule(page, "NAME", "upper(NAMES)")
    expect(page.locator(".mistake")).to_contain_text("Did you mean NAME?")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("was not saved")
    type_rule(page, "NAME", "repeat(NAME, 2)")
    expect(page.locator(".sample")).to_contain_text("2 of 5 sampled entities have a reject, 1 from this rule")
    type_rule(page, "NAME", "upper(NAME)")
    expect(row(page, "NAME")).to_contain_text("'ANA'")
    expect(page.locator(".ruler code")).to_have_text(["01", "ANA", "4111222233", "PT"])
    expect(page.locator(".sources .read")).to_contain_text("'Ana'")
    assert (project / "mapping.yaml").read_text() == MAPPING

    page.keyboard.press("Enter")
    saved(page, "NAME")
    assert (project / "mapping.yaml").read_text() == MAPPING.replace("NAME: NAME", "NAME: upper(NAME)")
    press(page, "Undo save")
    expect(row(page, "NAME")).to_contain_text("'Ana'")
    assert (project / "mapping.yaml").read_text() == MAPPING

    page.locator(".cm-content").fill("CAR")
    page.keyboard.press("Control+Space")
    expect(page.locator(".cm-tooltip-autocomplete li").first).to_contain_text("CARD")


def test_entities_are_chosen_and_one_becomes_an_example(visit, project):
    page = visit("mapping")
    press(page, "Failing")
    expect(page.locator(".heading b")).to_have_text(["5"])
    expect(row(page, "LAND")).to_contain_text("is not a key of LANDS")
    page.get_by_label("Keys").fill("3, 1")
    page.keyboard.press("Enter")
    expect(page.locator(".heading b")).to_have_count(2)

    page.get_by_text("Add", exact=True).click()
    page.get_by_placeholder("Name of the example").fill("a customer")
    press(page, "Save example")
    expect(page.get_by_role("status")).to_contain_text("example is saved")
    checked = migrate.check(project / "mapping.yaml")
    assert checked and checked.examples == 1

    press(page, "Random")
    expect(page.locator(".heading b")).to_have_count(4)
    page.get_by_text("Add", exact=True).click()
    press(page, "where")
    type_rule(page, "where", "NAME <> 'Ana'")
    page.keyboard.press("Enter")
    saved(page, "where")
    with migrate.preview(project / "mapping.yaml") as preview:
        assert preview.by_key(1).records() == []


def test_an_empty_folder_leads_to_a_draft_that_is_accepted_from_the_keyboard(visit, project):
    empty(project)
    page = visit("overview")
    expect(page.get_by_text("This folder has no data yet")).to_be_visible()
    (project / "protocol.yaml").write_text("records:\n  PER: {NAME: char(30), CARD: char(10), QUOTA: digits(3)}\n")
    (project / ".copying").write_text(FILES["person.csv"])
    (project / ".copying").replace(project / "person.csv")
    expect(page.get_by_label("person.csv", exact=True)).to_be_checked()
    press(page, "Draft")

    for field in "NAME", "CARD":
        opened(page, field)
        page.keyboard.press("Enter")
    opened(page, "QUOTA")
    page.keyboard.insert_text("{value: 7}")
    page.keyboard.press("Enter")

    expect(page.locator(".side")).to_contain_text("3 of 3 fields")
    assert migrate.check(project / "mapping.yaml").coverage == 1


def test_changes_from_elsewhere_are_reloaded_and_never_overwritten(visit, project):
    other, page = visit("mapping"), visit("mapping")
    type_rule(page, "NAME", "upper(NAME)")
    change(project, "CARD: CARD", "CARD: trim(CARD)")
    expect(row(page, "CARD")).to_contain_text("trim(CARD)")
    type_rule(other, "NAME", "lower(NAME)")
    other.keyboard.press("Enter")
    saved(other, "NAME")

    page.locator(".cm-content").press("Enter")

    expect(page.locator(".notice")).to_contain_text("nothing was saved")
    expect(page.locator(".conflict")).to_contain_text("lower(NAME)")
    assert "NAME: lower(NAME)" in (project / "mapping.yaml").read_text()
    press(page, "Save mine over it")
    expect(row(other, "NAME")).to_contain_text("'ANA'")
    assert "NAME: upper(NAME)\n      CARD: trim(CARD)" in (project / "mapping.yaml").read_text()


def test_broken_yaml_shows_its_mistake_and_is_mended_in_place(visit, project):
    change(project, "max_rejects: 3", "max_rejects: [3")
    page = visit("mapping")
    expect(page.locator(".mistake")).to_contain_text("is not valid YAML")
    opened(page, "yaml")
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.insert_text(MAPPING)
    expect(page.locator(".findings")).to_contain_text("No mistakes.")

    change(project, "# Customers", "# Clients")
    press(page, "Save Ctrl S")
    expect(page.locator(".notice")).to_contain_text("nothing was saved")
    expect(page.locator(".conflict")).to_contain_text("+# Clients")
    press(page, "Save mine over it")

    expect(row(page, "NAME")).to_contain_text("'Ana'")
    assert (project / "mapping.yaml").read_text() == MAPPING


def test_sensitive_values_and_passwords_never_reach_the_browser(visit, project):
    change(project, "key: [ID]}", "key: [ID], sensitive: [CARD]}")
    change(project, "  LANDS:", "  HOST: {connection: 'odbc:DSN=OLD;PWD=hunter2', table: A.B}\n  LANDS:")
    page = visit("mapping")
    expect(row(page, "CARD")).to_contain_text("****")
    expect(page.locator(".mistake").first).to_contain_text("a preview leaves the host alone")
    press(page, "YAML")
    expect(page.locator(".cm-content")).to_contain_text("This line is hidden")
    page.get_by_role("link", name="Data").click()
    expect(page.locator(".sheet")).to_contain_text("****")
    page.get_by_role("tab", name="SQL").click()
    page.get_by_label("SQL").fill("select NAME, -CARD as MADE from PERSON")
    press(page, "Run")
    expect(page.locator(".sheet")).to_contain_text("MADE")

    terms = [{"column": column, "term": term} for column, term in [("CARD", "4111222233"), ("NAME", "TEST")]]
    write_review(project / "review.xlsx", Review(tuple(terms)))
    page.get_by_role("link", name="Review").click()
    expect(page.locator(".answers")).to_contain_text("TEST")

    heard = "".join(page.heard)
    assert "Ana" in heard and not re.search(r"4111\d{6}", heard) and "hunter2" not in heard


def test_rows_show_damaged_bytes_and_a_folder_is_queried_and_profiled(visit, project):
    (project / "mapping.yaml").unlink()
    (project / "DEBT.yaml").write_text("name: DEBT\nccsid: 37\nfields: {ID: zoned(1), OWED: packed(3)}\n")
    (project / "DEBT.dat").write_bytes(bytes.fromhex("F1 123C") * 150 + bytes.fromhex("F2 1A3C"))
    page = visit("data")
    press(page, "DEBT")
    press(page, "Next")
    expect(page.locator(".sheet tbody tr")).to_have_count(51)
    press(page, "Only damaged rows")
    expect(page.locator(".sheet tbody tr")).to_have_count(1)
    expect(page.locator(".sheet tbody tr")).to_contain_text(re.compile("151.*1A 3C", re.DOTALL))

    page.get_by_role("tab", name="SQL").click()
    page.get_by_label("SQL").fill("select count(*) from person where LAND = 'P'")
    press(page, "Run")
    expect(page.locator(".sheet code")).to_have_text("4")

    page.get_by_role("tab", name="Diagram").click()
    press(page, "Profile the folder")
    expect(page.frame_locator("iframe").locator("main")).to_contain_text("lands")
    page.get_by_role("tab", name="Columns").click()
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("DEBT")


def test_terms_duplicates_and_codes_are_decided(visit, project):
    term = {"column": "NAME", "term": "TEST", "decision": "", "status": "new", "examples": "TEST Ana (row 1)"}
    twins = [{"group": "1", "key": key, "decision": "", "status": "new", "key columns": "ID"} for key in "12"]
    write_review(project / "review.xlsx", Review((term,), tuple(twins)))
    page = visit("review")
    expect(page.locator("mark")).to_have_text("TEST")
    page.get_by_label("decision").select_option("reject")
    expect(page.locator(".count")).to_contain_text("1 answer not saved")
    write_review(project / "review.xlsx", Review((term | {"decision": "keep", "note": "Ana's"},), tuple(twins)))
    expect(page.locator(".conflict")).to_contain_text("keep")
    press(page, "Keep mine")
    press(page, "Save to the workbook")
    saved(page, "review.xlsx")
    press(page, "Duplicates")
    expect(page.get_by_label("decision")).to_have_count(2)
    page.get_by_label("decision").first.select_option("survivor")
    page.get_by_label("decision").last.select_option("merge")
    press(page, "Save to the workbook")
    saved(page, "review.xlsx")
    review = read_review(project / "review.xlsx")
    assert [line["decision"] for line in review.lines + review.duplicates] == ["reject", "survivor", "merge"]
    assert review.lines[0]["note"] == "Ana's"

    change(project, "file: lands.csv", "file: codes.xlsx, sheet: LANDS")
    press(page, "Count the codes")
    press(page, "LANDS")
    page.get_by_label("NEW").last.select_option("SE")
    press(page, "Save to the workbook")
    saved(page, "codes.xlsx")
    with migrate.preview(project / "mapping.yaml") as preview:
        assert preview.by_key(5).value("PER.LAND") == "SE"


def test_a_run_outlives_its_tab_and_leads_from_a_cause_to_the_rule(visit, project):
    migrate.run(project / "mapping.yaml", project / "earlier", workers=1)
    (project / "gate.py").write_text(
        "import os, time\n\ndef held(text: str) -> str:\n"
        f"    while os.path.exists({str(project / '.closed')!r}):\n        time.sleep(0.05)\n    return text.upper()\n"
    )
    (project / ".closed").touch()
    change(project, "NAME: NAME", "NAME: held(NAME)")
    change(project, "sources:", "python_functions: gate.py\nsources:")
    page = visit("runs")
    press(page, "Start a rehearsal")
    press(page, "Stop")
    press(page, "Resume")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.close()
    (project / ".closed").unlink()

    page = visit("runs&run=runs/rehearsal-1")
    page.get_by_role("tab", name="Compare").click()
    press(page, "Compare runs")
    expect(page.locator(".content")).to_contain_text("held(NAME)")
    page.get_by_role("tab", name="Trend").click()
    expect(page.frame_locator("iframe").locator("main")).to_contain_text("rehearsal-1")
    page.get_by_role("tab", name="Rejects").click()
    press(page, "is not a key of LANDS")
    press(page, "PERSON 5")
    page.locator(".failing").get_by_role("link", name="LAND").click()

    opened(page, "LAND")
    expect(page.locator(".heading b")).to_have_text(["5"])
    assert (project / "runs/rehearsal-1/load.txt").read_text().startswith("01ANA")


def test_a_plan_is_run_and_leads_to_its_steps(visit, project):
    (project / "plan.yaml").write_text("steps: {people: mapping.yaml}")
    page = visit("runs")
    page.get_by_label("Mapping or plan").select_option("plan.yaml")
    press(page, "Start a rehearsal")

    page.locator(".content").get_by_role("button", name="people").click()

    expect(page.locator(".causes")).to_contain_text("is not a key of LANDS")


def test_nothing_outside_the_project_is_read_or_written(visit, server, project, tmp_path):
    (tmp_path / "mapping.yaml").write_text(MAPPING)
    (tmp_path / "report.html").write_text("private")
    (project / "linked").symlink_to(tmp_path)
    change(project, "  LANDS:", f"  KEYS: {{file: {tmp_path / 'keys.csv'}, keys_for: PERSON}}\n  LANDS:")

    page = visit("mapping&file=linked/mapping.yaml")
    expect(page.get_by_role("alert")).to_contain_text("lies outside the project's folder")
    page.get_by_role("link", name="Runs").click()
    press(page, "Start a rehearsal")
    expect(page.get_by_role("alert")).to_contain_text("keys.csv lies outside the project's folder")

    for name in "linked/report.html", f"../{tmp_path.name}/report.html", tmp_path / "report.html", "person.csv":
        assert status_of(server, f"/{server.token}/pages/{name}") == 404


def status_of(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection(server.host)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as response:
        return response.status


def test_it_listens_on_loopback_only(server):
    listening = [each for each in psutil.Process(server.pid).net_connections() if each.status == psutil.CONN_LISTEN]

    assert [each.laddr.ip for each in listening] == ["127.0.0.1"]


def test_a_request_needs_the_token_the_host_and_the_origin(server, visit):
    page, home = visit("data"), f"/{server.token}/"
    assert page.goto(server.address).ok
    script = page.locator("script[src]").first.get_attribute("src")
    assert status_of(server, home) == status_of(server, script) == 200

    assert page.goto(f"http://{server.host}/").status == 403
    for path in "/?token=wrong", "/?token=", f"/{server.token[:-1]}/", script.replace(home, "/"), "/%C3%A9/":
        assert status_of(server, path) == 403
    assert status_of(server, home, Host="other.example") == 403
    assert status_of(server, f"/?token={server.token}", Host="other.example") == 403
    for origin in "http://other.example", "null", "http://127.0.0.1:1":
        assert status_of(server, home, Origin=origin) == 403
    assert status_of(server, f"{home}_nicegui_ws/socket.io/?EIO=4&transport=polling", "POST") == 403


def test_a_socket_needs_the_token_and_the_origin(server):
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

    def open_socket(start, origin):
        path = f"{start}/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
        return connect(f"ws://{server.host}{path}", origin=origin, proxy=None)

    with open_socket(f"/{server.token}", f"http://{server.host}") as socket:
        assert '"sid"' in socket.recv()
    for refused in (
        ("", f"http://{server.host}"),
        (f"/{server.token}", "http://other.example"),
        (f"/{server.token}", None),
    ):
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(*refused)
