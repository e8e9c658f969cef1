import itertools
import json
import random
import shutil

import pytest

import migrate
from migrate.audit import load_file
from migrate.codec.framing import splitting as framing
from tests.support.audited import (
    ORDERS,
    drop,
    put,
    repeat,
    rewrite,
    run_orders,
    swap,
)
from tests.support.pages import ROOT


def places(result):
    return [(fault.line, fault.record, fault.field, fault.position) for fault in result.faults]


def first_line(out, record):
    lines = (out / "persons.txt").read_bytes().splitlines()
    return next(number for number, line in enumerate(lines, 1) if number > 20_000 and line.startswith(record))


def test_every_one_of_200_changed_bytes_is_caught(reference_job, tmp_path):
    assert migrate.run(reference_job / "mapping.yaml", tmp_path, limit=40)
    assert migrate.verify(tmp_path)
    sound, chance = (tmp_path / "persons.txt").read_bytes(), random.Random(7)
    for at in chance.sample(range(len(sound)), 200):
        changed = bytearray(sound)
        changed[at] ^= chance.randrange(1, 256)
        (tmp_path / "persons.txt").write_bytes(changed)
        faults = migrate.verify(tmp_path).faults
        assert faults[-1].kind == "checksum"
        line, position = divmod(at, 121)
        if position < 21 or position >= 106:  # the type, the line's number, the key, the padding or the line end
            assert line + 1 in [fault.line for fault in faults], at


@pytest.mark.parametrize("checksums", ["removed", "matching"])
@pytest.mark.parametrize("damage", [drop, repeat, lambda line: swap(line, line + 1)])
def test_a_record_out_of_place_is_found_without_checksums(reference_copy, damage, checksums):
    line = first_line(reference_copy, b"INS")
    rewrite(reference_copy, "persons.txt", damage(line), checksums)

    result = migrate.verify(reference_copy)

    assert result.faults[0].line == line + (damage is repeat)
    assert result.fault_count < 10  # and not one for each line after it
    assert "checksum" not in {fault.kind for fault in result.faults}


@pytest.mark.parametrize(
    ("record", "position", "totals"),
    [(b"POL", 44, ["END.PREMIUM", "TRL.PREMIUM"]), (b"INS", 42, ["TRL.AMOUNT"]), (b"END", 25, ["END.PREMIUM"])],
)
def test_a_changed_amount_is_found_at_each_total_that_covers_it(reference_copy, record, position, totals):
    rewrite(reference_copy, "persons.txt", put(first_line(reference_copy, record), position, b"7"), "removed")

    result = migrate.verify(reference_copy)

    assert [f"{fault.record}.{fault.field}" for fault in result.faults] == totals
    assert "the checksum of persons.txt, which run.json lacks" in result.unchecked


def test_a_fault_has_its_line_field_and_byte(reference_copy, cli):
    line = first_line(reference_copy, b"PER")
    rewrite(reference_copy, "persons.txt", put(line, 88, b"x"))

    [fault] = migrate.verify(reference_copy).faults
    done = cli("verify", reference_copy)

    assert fault.offset == (line - 1) * 121 + 87
    assert done.returncode == 1
    assert f"persons.txt, line {line}, PER.TAXID, byte 88: " in done.stderr


@pytest.mark.slow
def test_a_folder_verifies_after_it_is_moved_and_its_sources_are_gone(job, tmp_path_factory, cli):
    moved = shutil.move(run_orders(job), tmp_path_factory.mktemp("elsewhere"))
    shutil.rmtree(job.folder)
    shutil.rmtree(f"{moved}/snapshot")

    done = cli("verify", moved)

    assert done.returncode == 0
    assert "TRL.COUNT, TRL.AMOUNT" in done.stdout


@pytest.mark.slow
def test_without_line_numbers_keys_and_order_show_every_drop_repeat_and_swap(job):
    out = run_orders(job)
    sound, count = (out / "load.txt").read_bytes(), len(job.lines())
    lines = range(1, count + 1)
    for damage in [*map(drop, lines), *map(repeat, lines), *itertools.starmap(swap, itertools.combinations(lines, 2))]:
        (out / "load.txt").write_bytes(sound)
        rewrite(out, "load.txt", damage)
        assert not migrate.verify(out), job.lines()


@pytest.mark.slow
def test_children_from_an_untyped_file_are_held_to_their_stated_order(job):
    mapping = ORDERS.replace(", layout: orders.yaml", "").replace(
        "match:", "order: cast(NO as int) desc\n        match:"
    )
    mapping = mapping.replace("AMOUNT <> 0", "AMOUNT <> '0'").replace("'trunc(AMOUNT / 2, 2)'", "1")
    out = run_orders(job, mapping)
    assert migrate.verify(out)
    for line in 3, 4, 5:
        rewrite(out, "load.txt", swap(line, line + 3))

    assert [str(fault) for fault in migrate.verify(out).faults] == [
        "load.txt, line 6, ORD.NO, byte 2: is out of order: '012' comes after '011' in line 3"
    ]


@pytest.mark.slow
def test_entities_that_span_chunks_are_checked_whole(job, monkeypatch):
    out = run_orders(job)
    monkeypatch.setattr(framing, "CHUNK_RECORDS", 2)
    assert migrate.verify(out)
    rewrite(out, "load.txt", swap(4, 7))

    assert [fault.line for fault in migrate.verify(out).faults] == [4, 7]


@pytest.fixture
def nacha(tmp_path):
    assert migrate.run(ROOT / "mappings" / "nacha" / "mapping.yaml", tmp_path)
    result = migrate.verify(tmp_path)
    assert result
    assert all(each.startswith("BATCH_") and "needs more than the load file" in each for each in result.unchecked)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize(("position", "field"), [(11, "HASH"), (30, "DEBITS|CREDITS")])
def test_hash_totals_and_filtered_sums_of_groups_are_worked_out_again(nacha, position, field):
    found = (nacha / "payments.ach").read_bytes().splitlines()[2][position - 1 : position]
    rewrite(nacha, "payments.ach", put(3, position, b"2" if found == b"1" else b"1"))

    faults = [fault for fault in migrate.verify(nacha).faults if fault.line]

    assert [fault.record for fault in faults] == ["BATCH_CONTROL", "FILE_CONTROL"]
    assert all(fault.field in field.split("|") for fault in faults)


@pytest.mark.slow
def test_block_padding_is_checked(nacha):
    protocol, last = (
        ROOT / "mappings" / "nacha" / "protocol.yaml",
        len((nacha / "payments.ach").read_text().splitlines()),
    )
    assert migrate.verify(nacha / "payments.ach", protocol)
    rewrite(nacha, "payments.ach", swap(3, last))
    assert "is block padding, but a record follows it" in str(
        migrate.verify(nacha / "payments.ach", protocol).faults[0]
    )
    rewrite(nacha, "payments.ach", swap(3, last))
    rewrite(nacha, "payments.ach", drop(last))

    assert "not whole blocks of 10" in str(migrate.verify(nacha / "payments.ach", protocol).faults[0])
    assert not migrate.verify(nacha)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["sum(PAY.AMOUNT)", "2 * PAID"])
def test_a_child_rows_own_total_is_worked_out_again(job, rule):
    mapping = ORDERS.replace("AMOUNT: AMOUNT}", f"AMOUNT: {rule}}}").replace(
        "let: {", "let: {PAID: sum(PAY.AMOUNT) filter (where PAY.N = 1), "
    )
    out = run_orders(job, mapping)
    assert migrate.verify(out)
    rewrite(out, "load.txt", put(4, 8, b"6"))

    assert places(migrate.verify(out)) == [(3, "ORD", "AMOUNT", 7)]


@pytest.mark.slow
def test_a_reconciled_amount_is_covered_though_no_field_totals_it(job):
    out = run_orders(
        job, ORDERS.replace("let: {", "reconcile: {Paid: {source: AMOUNT, target: PAY.AMOUNT}}\n        let: {")
    )
    assert migrate.verify(out)
    rewrite(out, "load.txt", put(4, 8, b"6"))

    [fault] = migrate.verify(out).faults
    assert "36.50 on disk, where `Paid` reconciled 35.50" in str(fault)


@pytest.mark.slow
def test_a_total_that_needs_the_source_is_named_as_unchecked(job):
    out = run_orders(job, ORDERS.replace("sum(ORD.AMOUNT)", "sum(ORD.AMOUNT) filter (where OWNER = 1)"))

    result = migrate.verify(out)

    assert result
    assert result.unchecked[0].startswith("TRL.AMOUNT, since")


@pytest.mark.slow
def test_a_control_file_is_held_to_the_files_that_it_totals(job):
    targets = """targets:
      data: {protocol: protocol.yaml, file: load.txt, split: {records: 8}}
      control: {protocol: control.yaml, file: control.txt}"""
    job.write("control.yaml", "records: {CTL: {COUNT: digits(3), AMOUNT: digits(7:2)}}")
    mapping = ORDERS.replace("target: {protocol: protocol.yaml, file: load.txt}", targets).replace("TRL", "CTL")
    out = run_orders(job, mapping)
    assert len(migrate.verify(out).files) == 3
    assert migrate.verify(out)
    rewrite(out, "load-002.txt", put(3, 6, b"1"))

    [fault] = migrate.verify(out).faults
    assert (fault.file, fault.field) == ("control.txt", "AMOUNT")


def test_entries_that_write_one_record_are_told_apart_by_their_places(job):
    mapping = """
        sources: {A: {file: A.csv, key: ID}}
        target: {protocol: protocol.yaml, file: load.txt}
        from: A
        records:
          - {record: R, fields: {V: ID}}
          - {record: R, each: "N in generate_series(1, cast(ID as int))", fields: {V: N}}
          - {record: R, fields: {V: count(R)}}
    """
    assert job.run(mapping, "records: {R: {V: digits(2)}}", A="ID\n1\n3\n")
    assert migrate.verify(job.out)
    rewrite(job.out, "load.txt", put(8, 2, b"4"))

    assert places(migrate.verify(job.out)) == [(8, "R", "V", 2)]


@pytest.mark.parametrize("newline", ["lf", "none"])
def test_records_whose_values_look_like_anothers_constants(job, newline, monkeypatch):
    monkeypatch.setattr(load_file, "CHUNK_BYTES", 20)
    protocol = (
        f"newline: {newline}\nrecords: {{D: {{V: char(5)}}, T: {{K: {{type: char(1), value: T}}, N: digits(1)}}}}"
    )
    mapping = """
        sources: {A: {file: A.csv}}
        target: {protocol: protocol.yaml, file: load.txt}
        from: A
        records: [{record: D, fields: {V: V}}]
        trailer: [{record: T, fields: {N: count(D)}}]
    """
    assert job.run(mapping, protocol, A="V\nAna\nTia\nT4\nZe\n")
    assert migrate.verify(job.out)
    (job.out / "load.txt").write_bytes((job.out / "load.txt").read_bytes()[:-1])

    assert "cut short" in str(migrate.verify(job.out).faults[0])


NUMBERS = ["digits(5:2)", "zoned(5:2)", "packed(5:2)", "binary(4:2)", "edited(8:2)", "digits(40:2)", "float(8)"]
FIELDS = [
    *((f"type: '{kind}'", "cast(V as decimal(4, 2))", "1.25") for kind in NUMBERS),
    ("type: digits(5:2), sign: leading, point: ',', pad: ' '", "cast(V as decimal(4, 2))", "-1.25"),
    ("type: digits(5:2), sign: trailing, point: '.'", "cast(V as decimal(4, 2))", "-1.25"),
    ("type: digits(5), align: left", "cast(V as int)", "10"),
    ("type: digits(5), blank_when_zero: true", "cast(V as int)", "0"),
    *((f"type: 'date({pattern})'", "cast(V as date)", "2024-02-29") for pattern in ["CYYMMDD", "DD/MM/YY", "YYYYDDD"]),
    ("type: time(hhmmss)", "cast(V as time)", "00:00:00"),
    ("type: 'timestamp(YYYY-MM-DD-hh.mm.ss.ffffff)'", "cast(V as timestamp)", "2024-02-29 01:02:03.4"),
    *((f"type: {kind}(6)", "V", "Zoé\u00a0") for kind in ["char", "varchar", "graphic", "vargraphic"]),
    ("type: char(6), align: right, pad: '*'", "V", "Zoé"),
    ("type: char(6), ccsid: 819", "V", "5% é"),
    ("type: char(6), ccsid: 37", "V", "Zoé"),
    ("type: bytes(3)", "unhex(V)", "0A250D"),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    "head", ["encoding: utf-8\nnewline: crlf", "ccsid: 37\nnewline: none\npositive: C", "ccsid: 1141\nnewline: lf"]
)
def test_every_kind_of_field_that_a_run_writes_is_accepted(job, head):
    fields, rules, row = [], [], {}
    for number, (kind, rule, value) in enumerate(FIELDS):
        row[f"V{number}"] = [value]
        rule = rule.replace("V", f"V{number}")
        forms = {"A": ("", f'"({rule})"'), "T": (", required: true", "{todo: later}")}
        if "bytes" not in kind and "blank_when" not in kind:
            forms |= {
                empty[0].upper(): (f", empty: {empty}", "'case when V0 = ''x'' then null end'")
                for empty in ("zeros", "blanks")
            }
        for name, (options, written) in forms.items():
            if name in "AT" or not any(word in kind for word in ("float", "binary", "var")):
                fields.append(f"    {name}{number}: {{{kind}{options}}}")
                rules.append(f"{name}{number}: {written}")
    mapping = "sources: {A: {file: none.csv}}\ntarget: {protocol: protocol.yaml, file: load.txt}\nfrom: A\n"
    mapping += f"records: [{{record: R, fields: {{{', '.join(rules)}}}}}]"
    assert job.run(mapping, "\n".join([head, "records:", "  R:", *fields]), A=row)

    result = migrate.verify(job.out)

    assert result.faults == []
    assert "{todo}" in result.unchecked[0]
    assert migrate.trace(job.out, row=1)
    assert migrate.diff(job.out, job.out)


THEIRS = """
    length: 24
    records:
      R:
        T: {type: char(1), value: R}
        NAME: {type: char(4), required: true}
        SUM: {type: digits(3:1), sign: trailing}
        BORN: {type: date(YYMMDD), empty: zeros}
        DUE: date(YYMMDD)
        SPARE: filler(1)
"""
SOUND = b"RAna 012+000000270101x  \n"


@pytest.mark.parametrize(
    ("position", "content", "field", "problem"),
    [
        (1, b"Q", "T", "has the constants of no record"),
        (2, b"    ", "NAME", "is required"),
        (3, b"\t", "NAME", "has a control character"),
        (4, b"\xe9", "NAME", "is not ascii text"),
        (7, b" ", "SUM", "is not a valid digits(3:1)"),
        (9, b"0", "SUM", "is not a valid digits(3:1)"),
        (10, b"      ", "BORN", "is no date, and the field is empty as zeros"),
        (16, b"000000", "DUE", "is no date, and the field may not be empty"),
        (16, b"270229", "DUE", "is not a valid date(YYMMDD)"),
        (24, b"x", "", "should be blank after its last field"),
        (23, b"\n\n\n", "", "has 22 bytes, where the protocol gives it 24"),
        (25, b"\r\n", "", "should end with LF, and ends with 0D 0A"),
    ],
)
def test_someone_elses_file_is_held_to_the_protocol(job, position, content, field, problem):
    protocol, file, lines = job.write("protocol.yaml", THEIRS), job.folder / "theirs.txt", [SOUND] * 3
    file.write_bytes(b"".join(lines))
    assert migrate.verify(file, protocol)
    put(2, position, content)(lines)
    file.write_bytes(b"".join(lines))

    fault = migrate.verify(file, protocol).faults[0]

    assert (fault.line, fault.field, fault.position, fault.offset) == (2, field, position, len(SOUND) + position - 1)
    assert problem in fault.problem


def test_an_empty_file_verifies_only_if_a_run_meant_it(job):
    mapping = "sources: {A: {file: A.csv}}\ntarget: {protocol: protocol.yaml, file: load.txt}\nfrom: A\n"
    assert job.run(mapping + "records: [{record: R, fields: {V: V}}]", "records: {R: {V: char(1)}}", A="V\n")

    assert migrate.verify(job.out)
    assert "is empty" in str(migrate.verify(job.out / "load.txt", job.folder / "protocol.yaml").faults[0])


def test_a_field_in_another_encoding_may_hold_the_byte_of_a_line_end(job):
    protocol = job.write("protocol.yaml", "ccsid: 37\nnewline: lf\nrecords: {R: {V: {type: char(3), ccsid: 819}}}")
    (job.folder / "theirs.txt").write_bytes(b"5% \x25" * 2)

    assert migrate.verify(job.folder / "theirs.txt", protocol)


def test_records_that_no_constant_tells_apart_may_be_any_that_they_fit(job):
    protocol = job.write("protocol.yaml", "records: {N: {V: digits(2)}, D: {V: date(YYMMDD)}}")

    result = migrate.verify(job.write("theirs.txt", "12\n270101\nxx\n"), protocol)

    assert result.files[0].records == {"N": 2, "D": 1}
    assert places(result) == [(3, "N", "V", 1)]


def test_all_faults_are_counted_and_the_first_are_listed(job, cli):
    protocol, file = (
        job.write("protocol.yaml", "records: {N: {V: digits(8)}}"),
        job.write("theirs.txt", "[red]\x1b[m\n" * 5000),
    )

    result, done = migrate.verify(file, protocol), cli("verify", file, "--protocol", protocol)

    assert (result.fault_count, len(result.faults), result.faults[-1].line) == (5000, 1000, 1000)
    assert "'[red]\\x1b[m' is not a valid" in done.stderr
    assert len(done.stderr.splitlines()) < 20


@pytest.mark.slow
@pytest.mark.parametrize("name", ["load-ORD.csv", "load-ORD.parquet"])
def test_a_delivered_table_is_held_to_the_records_that_it_was_made_from(job, name):
    mapping = ORDERS.replace("load.txt", name.replace("-ORD", ""))
    other = run_orders(job, mapping.replace("NO, AMOUNT: AMOUNT", "NO, AMOUNT: AMOUNT + (NO - 11)"), out="other")
    out = run_orders(job, mapping)
    assert migrate.verify(out)
    shutil.copy(other / name, out / name)
    rewrite(out, name, lambda lines: None)

    assert [str(fault) for fault in migrate.verify(out).faults] == [
        f"{name}, ORD: differs from the records that the run wrote, first in row 2"
    ]


@pytest.mark.slow
def test_a_missing_file_a_failed_run_and_a_wrong_ledger_do_not_verify(job):
    (run_orders(job) / "load.txt").unlink()
    assert str(migrate.verify(job.out).faults[0]) == "load.txt: is missing"
    assert "the run failed" in str(migrate.verify(run_orders(job, ORDERS.replace("100%", "0"))).faults[0])
    recorded = json.loads((run_orders(job) / "run.json").read_text())
    recorded["sources"]["ORDERS"]["read"] += 1
    (job.out / "run.json").write_text(json.dumps(recorded))
    assert "do not add up" in str(migrate.verify(job.out).faults[0])


@pytest.mark.slow
def test_each_step_of_a_plan_is_verified_and_compared(tmp_path):
    for name in "one", "two":
        assert migrate.run(ROOT / "mappings" / "three_steps" / "plan.yaml", tmp_path / name)
    files = migrate.verify(tmp_path / "one").files
    assert len(files) == 3
    assert migrate.verify(tmp_path / "one")
    assert len(migrate.diff(tmp_path / "one", tmp_path / "two").steps) == 3
    assert migrate.diff(tmp_path / "one", tmp_path / "two")
    (tmp_path / "one" / files[1].path).write_bytes(b"")

    assert migrate.verify(tmp_path / "one").faults[0].file == files[1].path


def test_wrong_usage_exits_with_2(job, cli):
    file = job.write("theirs.txt", "x")
    for arguments in [file], [job.folder, "--protocol", file]:
        assert cli("verify", *arguments).returncode == 2
