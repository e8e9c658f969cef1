"""A bank's files, with names as copybooks have them, and one card for each account."""

import pytest

import migrate
from migrate import MigrateError

CUSTOMER = "CUS: {CUSTOMER_ID: digits(4), LAST_NAME: char(9)}"
ACCOUNT = "ACC: {ACCOUNT_ID: digits(5), STATUS: char(1), CREDIT_LIMIT: digits(7:2), EXPIRES: date(YYYYMMDD)}"
CARD = "CRD: {PAN: char(16), ACCOUNT_ID: digits(5), STATUS: char(1), EXPIRES: date(YYYYMMDD)}"


def protocol(*records):
    return "records:\n" + "".join(f"  {record}\n" for record in records)


@pytest.fixture
def bank(project):
    def card(n):
        return f"4{n * 7919**3 % 10**15:015}"

    def day(n):
        return f"{2020 + n % 9}-0{1 + n % 7}-15"

    return [
        project.table(
            "CUSTFILE.csv",
            "CUST_ID,CUST_LAST_NAME,CUST_SSN,CUST_PHONE,CUST_ZIP",
            lambda n: (
                f"{100 + 3 * n},Lind,078-05-{1000 + n % 50},(908) 555-01{n % 50:02},{12000 + n}{'-0455' * (n % 2)}"
            ),
        ),
        project.table(
            "ACCTFILE.csv",
            "ACCT_ID,ACCT_STATUS,ACCT_CREDIT_LIMIT,ACCT_EXPIRY_DATE",
            lambda n: f"{7000 + 11 * n},{'OC'[n % 2]},{n % 5}00.50,{day(n)}",
        ),
        project.table(
            "CARDFILE.csv",
            "CARD_NUM,CARD_ACCT_ID,CARD_STATUS,CARD_EXPIRY_DATE",
            lambda n: f"{card(n)},{7000 + 11 * n},{'AB'[n % 2]},{day(n + 1)}",
        ),
        project.table(
            "XREFFILE.csv",
            "XREF_CARD_NUM,XREF_CUST_ID,XREF_ACCT_ID",
            lambda n: f"{card(n)},{100 + 3 * (n % 40)},{7000 + 11 * n}",
        ),
    ]


def test_a_card_gets_its_own_columns_and_follows_its_account(project, bank):
    rules = project.draft(bank, protocol(CUSTOMER, ACCOUNT, CARD))

    assert (rules["CRD.STATUS"], rules["CRD.EXPIRES"]) == ("CARD_STATUS", "CARD_EXPIRY_DATE")
    assert project.result.todo == []
    assert [line.rstrip() for line in project.run()[:3]] == [
        "0100Lind",
        "07000O000005020200115",
        "400000000000000007000A20210215",
    ]


def test_grouped_digits_fill_a_number_only_if_all_are_as_long_as_it(project, bank):
    fields = "ID: digits(4), TAX_ID: {type: digits(9), text: Social security number}, PHONE: digits(10), ZIP: digits(9)"
    rules = project.draft(bank[:1], protocol(f"CUSTOMER: {{{fields}}}"))

    assert "CUSTOMER.ZIP" not in rules
    assert project.run()[0] == "0100" + "078051000" + "9085550100" + "0" * 9


def test_words_about_a_format_do_not_make_amounts_alike(project):
    signed = "{type: digits(9:2), sign: leading, text: Sign leading separate}"
    loans = project.table("loans.csv", "LOAN_ID,BALANCE,FEE", lambda n: f"{n + 1},{n}.25,{n}.10")
    rules = project.draft(
        [loans],
        protocol(
            f"LOAN: {{LOAN_ID: digits(3), BALANCE: {signed}, FEE: {signed}}}",
            f"TRAILER: {{TOTAL_BALANCE: {signed}, TOTAL_FEE: {signed}}}",
        ),
    )

    assert (rules["TRAILER.TOTAL_BALANCE"], rules["TRAILER.TOTAL_FEE"]) == ("sum(LOAN.BALANCE)", "sum(LOAN.FEE)")


def test_a_field_for_insert_or_update_gets_the_change(project, bank):
    rules = project.draft(bank[:1], protocol("CUS: {ACTION: {type: char(1), allowed: [I, U]}, LAST_NAME: char(9)}"))

    assert rules["CUS.ACTION"] == "change()"


def test_a_high_limit_of_rejects_needs_accepting_before_a_final_run(project, bank):
    project.draft(bank[1:2], protocol("ACC: {ACCOUNT_ID: digits(5), STATUS: {type: char(2), allowed: [OP, CL]}}"))
    migrate.codes(project.mapping).table("STATUS_CODES").answer({"O": {"NEW": "OP"}})
    text = project.mapping.read_text()
    head, _, rules = text.partition("from:")
    project.mapping.write_text(f"{head}from:{rules.replace('{draft: ', '').replace('}', '')}")

    assert migrate.run(project.mapping, project.folder / "trial").rehearsal == ["max_rejects is still {draft}"]
    with pytest.raises(MigrateError, match="max_rejects is still a draft"):
        migrate.run(project.mapping, project.folder / "final", final=True)


def test_a_file_that_mixes_kinds_of_record_is_not_preferred_for_having_more_columns(project, bank):
    header = "KIND,CARD_NUM,CARD_ACCT_ID,CARD_STATUS,CARD_EXPIRY_DATE,CARD_LIMIT,CARD_BRANCH,CARD_OWNER"
    mixed = project.table("DUMP.csv", header, lambda n: "X,,,,,,," if n % 5 else f"C,{n},{n},A,2030-01-01,5,7,Bo")
    fields = "ACCT_ID: digits(5), STATUS: char(1), EXPIRES: date(YYYYMMDD), LIMIT: digits(3), BRANCH: digits(3)"

    project.draft([bank[2], mixed], protocol(f"PLASTIC: {{{fields}}}"))

    assert project.result.nesting == {"PLASTIC": "CARDFILE"}
