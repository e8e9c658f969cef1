from decimal import Decimal

import openpyxl
import pytest

import migrate
from migrate.audit.feedback.masking import without_values
from migrate.audit.recorded_run import RecordedRun
from migrate.audit.refusals import refused_places
from migrate.core.errors import UsageError
from tests.support.audited import CUSTOMER_ROWS, ORDERS, ORDERS_PROTOCOL, run_orders
from tests.support.jobs import read_csv

# Lines: 1 HDR; 2 CUS 1; 3 ORD 11; 4-5 PAY; 6 ORD 12; 7-8 PAY; 9 CUS 2; 10 ORD 21; 11-12 PAY; 13 CUS 5; 14 TRL.
MAPPING = ORDERS + "    reconcile: {Orders: {source: ORDERS.AMOUNT, target: sum(ORD.AMOUNT)}}\n"


@pytest.fixture
def out(job):
    return run_orders(job, MAPPING)


def give(out, content, name="errors.csv", **options):
    (out.parent / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return migrate.feedback(out, out.parent / name, **options)


def tied(result):
    return [(each.entity, each.source, each.key, each.row) for each in result.errors if not each.unmatched]


def refused(out):
    run = RecordedRun(out)
    return [str(key) for key in run.places(0).take(refused_places(run)).keys[0].to_pylist()]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.mark.slow
def test_lines_lead_to_source_rows_and_the_account_has_whole_entities(out):
    before = contents(out)

    result = give(out, "line,message\n7,Share too small\n2,Name unknown\n13,No orders\n")

    assert result
    assert tied(result) == [("1", "ORDERS", "12", 2), ("1", "CUSTOMER", "1", 1), ("5", "CUSTOMER", "5", 5)]
    assert (result.account.entities, result.account.rows) == (2, {"CUSTOMER": 2, "ORDERS": 2})
    assert result.account.amounts[0].amount == Decimal("30.00")
    assert [row["record"] for row in read_csv(result.listing)] == ["PAY", "CUS", "CUS"]
    assert before.items() < contents(out).items()
    assert migrate.verify(out)
    assert refused(out) == ["1", "5"]


@pytest.mark.slow
def test_files_as_people_save_them(out):
    expected = [("2", "ORDERS", "21", 4)]
    for number, content in enumerate(
        [
            "Line No.;Error message\r\n10;Número inválido\r\n".encode("cp1252"),
            "\ufeffLINE_NUMBER,MSG\n0010,Número inválido\n",
            "Record #\tReason\n10.0\tNúmero inválido\n".encode("utf-16"),
            "Load of load.txt\n\nrow,code,message\nline 10,,Número inválido\n",
            "NO,STATUS,message\n021,ERROR,Número inválido\n",
            "ORD.NO,AMOUNT,message\n21,5.5,Número inválido\n",
            "file,line,ID,message\nC:\\in\\load.txt,10,2,Número inválido\n",
        ]
    ):
        result = give(out, content, f"{number}.csv")
        assert (tied(result), result.errors[0].message) == (expected, "Número inválido"), content
    assert result.account.entities == 1
    assert tied(give(out, "10,bad, very bad\n", line="1")) == expected
    assert len(tied(give(out, "Bo,NAME,error\nAna,ID,message\n", value="1=NAME"))) == 2
    assert tied(give(out, "Linha;Erro\n10;mau\n", line="linha")) == expected
    assert give(out, "").errors == give(out, "line,message\n").errors == []


@pytest.mark.slow
def test_a_workbook_with_a_title_and_a_summary(out):
    book = openpyxl.Workbook()
    book.active.append(["Loaded", 11])
    book.active.append(["Refused", 1])
    sheet = book.create_sheet("Errors")
    for row in ["Friday's load"], [], ["Id", "Error"], [2, "=bad"]:
        sheet.append(row)
    sheet["B4"].data_type = "s"
    book.save(out.parent / "errors.xlsx")

    result = migrate.feedback(out, out.parent / "errors.xlsx")

    assert tied(result) == [("2", "CUSTOMER", "2", 2)]
    assert read_csv(result.listing)[0]["message"] == "'=bad"


def test_what_matches_nothing_is_reported_and_refuses_nothing(out):
    result = give(out, "line,ID,message\n1,,a\n99,,b\n,4,c\nsome,,d\n,,e\n9,77,f\n9,2,g\n")

    assert not result
    assert [each.unmatched for each in result.unmatched] == [
        "line 1 of load.txt is a header or trailer, which has no entity",
        "load.txt has 14 records from line 1 on, so none is in line 99",
        "no record has 4 in ID",
        "its line is no line number",
        "it names no line and no value",
        "no record has 77 in ID",
    ]
    assert refused(out) == ["2"]


@pytest.mark.slow
def test_two_readings_stop_and_each_named_option_gives_its_own(out):
    content = "line,ID,message\n9,1,bad\n"
    with pytest.raises(UsageError, match=r"csv:2: .* --line line, 9 is in entity 2; with --value ID, 1 is in entity 1"):
        give(out, content)
    with pytest.raises(UsageError, match=r"--line COLUMN .* --value COLUMN=FIELD .* ref, message"):
        give(out, "ref,message\n2,bad\n")
    assert not (out / "feedback").exists()

    give(out, content, line="line")
    assert refused(out) == ["2"]
    give(out, content, value="ID")
    assert refused(out) == ["1"]
    assert tied(give(out, "ref,message\n5,bad\n", value="ref=CUS.ID"))[0][0] == "5"


def test_a_field_of_one_name_in_two_records_must_be_named(job):
    protocol = ORDERS_PROTOCOL.replace("O}, NO:", "O}, ID:")
    mapping = ORDERS.replace("{NO: NO, AMOUNT: AMOUNT}", "{ID: NO, AMOUNT: AMOUNT}")
    out = run_orders(job, mapping, protocol, ORDERS="NO,OWNER,AMOUNT\n2,1,1.00\n")

    with pytest.raises(UsageError, match=r"ID=CUS\.ID, 2 is in entity 2; with --value ID=ORD\.ID, 2 is in entity 1"):
        give(out, "ID,message\n2,bad\n")
    assert tied(give(out, "ID,message\n2,bad\n", value="ID=ORD.ID")) == [("1", "ORDERS", "2", 1)]


@pytest.mark.slow
def test_a_value_of_several_entities_is_tied_to_none(job):
    out = run_orders(job, CUSTOMER="ID,NAME\n1,Ana\n2,Ana\n5,007\n6,07\n7,0012\n")

    result = give(out, "NAME,message\nAna,a\n007,b\n7,c\n12,d\n")

    assert [each.entity or each.unmatched[:26] for each in result.errors] == [
        "its value is in 2 entities",
        "5",
        "its value is in 2 entities",
        "7",
    ]


@pytest.mark.slow
def test_rows_of_a_csv_target_may_or_may_not_count_its_headings(job):
    out = run_orders(job, ORDERS.replace("load.txt", "'{record}.csv'"))
    with pytest.raises(UsageError, match="--line needs --file"):
        give(out, "line,message\n3,bad\n")
    with pytest.raises(UsageError, match=r"--line row, 2 is in entity 1; with --line row --skip 1, 2 is in entity 2"):
        give(out, "row,message\n2,bad\n", file="CUS.csv")

    assert tied(give(out, "row,message\n2,bad\n", file="CUS.csv", line="row", skip=1))[0][0] == "2"
    assert tied(give(out, "table,line,message\nORD,3,bad\n")) == [("1", "ORDERS", "12", 2)]
    [error] = give(out, "ORD.NO,message\n21,bad\n").errors
    assert (error.delivered, error.delivered_line) == ("ORD.csv", 4)
    assert tied(give(out, "table,row,ID,message\nCUS,2,2,bad\n"))[0][0] == "2"


@pytest.mark.slow
def test_the_same_file_again_changes_nothing_and_can_be_withdrawn(out):
    give(out, "line,message\n9,bad\n")
    before = contents(out)

    assert not give(out, "line,message\n9,bad\n").changed
    assert not give(out, "line,message\n9,bad\n", "copy.csv").changed
    assert contents(out) == before
    give(out, "line,message\n13,bad\n")
    assert refused(out) == ["2", "5"]
    migrate.feedback(out, out.parent / "errors.csv", withdraw=True)
    assert refused(out) == ["2"]


@pytest.mark.slow
def test_a_later_run_in_the_folder_neither_loses_nor_misapplies_it(job, out):
    give(out, "line,message\n9,bad\n")

    run_orders(job, MAPPING, CUSTOMER=CUSTOMER_ROWS.replace("1,Ana\n", ""))
    assert refused(out) == []
    assert "not counted" in migrate.status(out).notices[0]
    run_orders(job, MAPPING + "    # the same bytes again\n")
    assert refused(out) == ["2"]
    assert migrate.status(out).runs[0].held_back("Orders") == Decimal("2.00") + Decimal("3.00") + Decimal("5.50")


@pytest.mark.slow
def test_a_changed_load_file_and_a_failed_run_are_refused(job, out):
    (out / "load.txt").write_bytes((out / "load.txt").read_bytes().replace(b"Ana", b"Eva"))
    with pytest.raises(migrate.MigrateError, match="has changed since its run"):
        give(out, "line,message\n9,bad\n")
    run_orders(job, MAPPING.replace("100%", "0"))
    with pytest.raises(migrate.MigrateError, match="a run that failed"):
        give(out, "line,message\n9,bad\n")


@pytest.mark.slow
def test_sensitive_values_in_a_loaders_messages_are_masked(job):
    out = run_orders(job, MAPPING.replace("key: ID", "key: ID, sensitive: [NAME]"))

    result = give(out, "NAME,message\nAna,ANA is not allowed\nZoe,Zoe is unknown\n")

    assert [each.message for each in result.errors] == ["**** is not allowed", "****"]
    assert not any(name in content for name in (b"Ana", b"Zoe") for content in contents(out / "feedback").values())


def test_a_sensitive_value_is_masked_however_the_loader_spells_it():
    values = ["2871968252812490", "1980-02-01", "Conceição Bartolomeu"]

    told = without_values("Card 2871-9682 of CONCEICAO, BARTOL born 1/2/80 is unknown", values)

    assert told == "Card ****-**** of ****, **** born ****/****/**** is unknown"
    assert without_values("Error 17: Banana", ["Ana"]) == "Error 17: Banana"


def test_child_rows_agree_with_trace_in_the_reference_job(reference_copy):
    lines = range(2, 6000, 601)

    result = give(reference_copy, "line,message\n" + "".join(f"{line},bad\n" for line in range(2, 6000)), line="line")

    for line in lines:
        row, error = migrate.trace(reference_copy, line=line).traces[0].rows[-1], result.errors[line - 2]
        assert (error.source, error.key, error.row) == (row.source, row.key, row.row)
    assert len({each.source for each in result.errors}) > 1


def test_a_refused_deletion_with_a_sensitive_key_is_masked(job):
    mapping = MAPPING.replace("key: ID", "key: ID, sensitive: ID")
    mapping += "    deleted: [{record: CUS, fields: {ID: ID, NAME: {value: deleted}}}]\n"
    rows = CUSTOMER_ROWS + "".join(f"{key},Al\n" for key in range(60, 99))
    base = run_orders(job, mapping, out="friday", CUSTOMER=rows)
    out = run_orders(job, mapping, out="saturday", options={"since": base}, CUSTOMER=rows.replace("5,Eva\n", ""))

    assert tied(give(out, "line,message\n2,bad\n")) == [("****", "CUSTOMER", "****", None)]


@pytest.mark.slow
def test_the_next_delta_sends_what_was_refused_again_deletions_too(job):
    mapping = MAPPING + "    deleted: [{record: CUS, fields: {ID: ID, NAME: {value: deleted}}}]\n"
    rows = CUSTOMER_ROWS.replace("5,Eva\n", "") + "".join(f"{key},Al\n" for key in range(60, 99))

    def load(name, since, customers=rows):
        run_orders(job, mapping, out=name, options={"since": since} if since else {}, CUSTOMER=customers)
        return [line[:4] for line in job.lines() if line.startswith("C")]

    load("friday", None, rows + "5,Eva\n")
    give(job.out, "NO,message\n21,bad\n")
    assert load("saturday", job.out) == ["C005", "C002"]
    result = give(job.out, "ID,NO,message\n5,,bad\n,21,bad\n")
    assert tied(result) == [("5", "CUSTOMER", "5", None), ("2", "ORDERS", "21", 4)]
    assert (result.account.rows, result.account.amounts[0].amount) == ({"CUSTOMER": 1, "ORDERS": 1}, Decimal("5.50"))
    assert load("sunday", job.out) == ["C005", "C002"]
    assert load("monday", job.out) == []
    assert [run.refused for run in migrate.status(job.folder, to=job.folder / "status.html").runs] == [2, 2, None, None]
