import pytest

import migrate
from migrate import MigrateError

MINE = """# Mine, with é
sources:
  C: {file: customers.csv}   # renamed
target: {protocol: protocol.yaml, file: load.txt}
from: C
let: {CTRY: "'X'"}
records:
- record: CUSTOMER
  fields:
    NUMBER: cast(CUSTNO as int) + 1  # on purpose

    NAME: |
      lower(CUSNAM)
# the end
""".replace("\n", "\r\n")
BEFORE = "records:\n  CUSTOMER: {NUMBER: digits(4), NAME: char(9)}\n"
AFTER = """records:
  CUSTOMER: {NUMBER: digits(4), NAME: char(9), COUNTRY: char(3), COUNTRY_NAME: char(9), PET: char(1)}
  ORDER: {ID: digits(5), AMOUNT: digits(5:2)}
  TRAILER: {ORDERS: digits(3)}
"""


def keeps_every_line(before, after):
    lines = iter(after.splitlines(keepends=True))
    return all(line in lines for line in before.splitlines(keepends=True))


@pytest.mark.slow
def test_new_fields_records_and_sources_are_added_and_all_else_stays(project, shop):
    project.mapping.write_bytes(MINE.encode())

    rules = project.draft(shop, AFTER)

    drafted = project.mapping.read_bytes()
    assert keeps_every_line(MINE.encode(), drafted) and rules["CUSTOMER.COUNTRY"] == "C.CTRY"
    lines = project.run()
    assert lines[:2] == ["0501ana costaPRTPortugal  ", "0900000025"] and lines[-1] == "090"
    assert project.draft(shop, AFTER) == {} and project.mapping.read_bytes() == drafted


def test_an_ignored_column_is_not_suggested(project, shop):
    project.write("mapping.yaml", MINE.replace("customers.csv", "customers.csv, ignore: CTRY"))

    assert project.draft(shop[0], BEFORE.replace("}", ", COUNTRY: char(3)}")) == {}
    assert migrate.check(project.mapping)


@pytest.mark.slow
def test_a_field_that_is_gone_is_flagged_once_and_keeps_its_rule(project, shop):
    project.mapping.write_bytes(MINE.encode())

    for _ in range(2):
        project.draft(shop, BEFORE.replace(", NAME: char(9)", ""))

    drafted = project.mapping.read_bytes()
    assert keeps_every_line(MINE.encode(), drafted) and drafted.count(b"CUSTOMER.NAME is no longer") == 1
    assert "has no field NAME" in migrate.check(project.mapping).mistakes[0].problem


@pytest.mark.slow
def test_a_changed_sheet_flags_a_changed_field_and_keeps_the_protocols_settings(project, shop):
    sheet = "Record,Field,Start,Length,Type\nCUSTOMER,NUMBER,1,4,N\nCUSTOMER,NAME,5,12,A\n"
    project.draft(shop, target=project.write("spec.csv", sheet))
    protocol = project.result.protocol
    protocol.write_text("empty: blanks\n" + protocol.read_text().replace("ascii", "utf-8"))

    project.draft(shop, target=project.write("spec.csv", sheet.replace("12", "20")))

    assert project.result.flagged == ["CUSTOMER.NAME was char(12), and is now char(20). Check its rule."]
    assert protocol.read_text().startswith("empty: blanks\nencoding: utf-8\n") and migrate.check(project.mapping)


@pytest.mark.parametrize("text", ["", "records: [", BEFORE, "steps: {}", MINE.replace("customers.csv", "other.csv")])
def test_a_file_that_cannot_be_added_to_stays_as_it_is(project, shop, text):
    project.mapping.write_bytes(text.encode())

    with pytest.raises(MigrateError):
        project.draft(shop, AFTER)
    assert project.mapping.read_bytes() == text.encode()
