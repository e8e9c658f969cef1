"""Targets that count bytes: a closing byte, and text that is cut to fit."""

import pytest

import migrate

CLOSED = """
newline: crlf
closing_byte: 1A
records:
  R: {{{}ID: digits(3)}}
  T: {{{}ROWS: digits(3)}}
"""
MAPPING = """
sources: {{A: {{key: ID}}}}
target: {{protocol: protocol.yaml, {}}}
from: A
records: [{{record: R, fields: {{ID: ID}}}}]
trailer: [{{record: T, fields: {{ROWS: count(R)}}}}]
"""
MARKS = ["KIND: {type: char(1), value: R}, ", "KIND: {type: char(1), value: T}, "]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("marks", "content"), [(["", ""], b"001\r\n001\r\n\x1a"), (MARKS, b"R001\r\nT001\r\n\x1a")], ids=["alike", "marked"]
)
def test_a_closing_byte_ends_the_file_and_is_no_record(job, marks, content):
    assert job.run(MAPPING.format("file: load.txt"), CLOSED.format(*marks), A={"ID": [1]})
    assert (job.out / "load.txt").read_bytes() == content
    assert migrate.verify(job.out) and migrate.trace(job.out, line=2).traces[0].top.entry == "T"
    assert migrate.diff(job.out, job.out)
    (job.out / "load.txt").write_bytes(content[:-1])
    assert "closing byte 1A" in migrate.verify(job.out).faults[0].problem


def test_each_file_of_a_split_has_it_within_its_size(job):
    assert job.run(MAPPING.format("file: load.txt, split: {size: 15}"), CLOSED.format("", ""), A={"ID": [1, 2]})
    assert (job.out / "load-002.txt").read_bytes() == b"002\r\n001\r\n\x1a" and migrate.verify(job.out)


def test_a_closing_byte_is_one_byte_in_hex(job):
    protocol = CLOSED.format("", "").replace("1A", "EOF")
    assert "closing_byte should be" in job.mistakes(MAPPING.format("file: load.txt"), protocol, A={"ID": [1]})


CUTTING = """
sources: {{A: {{key: ID}}}}
target: {{protocol: protocol.yaml, file: load.txt}}
from: A
records: [{{record: R, fields: {{V: "{}"}}}}]
"""


@pytest.mark.parametrize(
    ("encoding", "field", "codec", "cuts"),
    [
        (
            "utf-8",
            "char(4)",
            "utf-8",
            {"Zoë": "Zoë", "Joséf": "Jos", "日本": "日", "abce\u0301": "abc", "abcde": "abcd"},
        ),
        ("iso-8859-1", "char(4)", "latin-1", {"Joséf": "José", "abcd€": "abcd"}),
        ("ascii", "{type: char(4), encoding: cp932}", "cp932", {"A日本": "A日"}),
    ],
)
def test_left_bytes_cuts_whole_characters_of_the_fields_encoding(job, encoding, field, codec, cuts):
    protocol = f"encoding: {encoding}\nrecords:\n  R: {{V: {field}}}\n"
    result = job.run(CUTTING.format("left_bytes(V, 4)"), protocol, A={"ID": range(len(cuts) + 1), "V": [*cuts, None]})
    assert [line.rstrip() for line in (job.out / "load.txt").read_text(codec).splitlines()] == [*cuts.values(), ""]
    assert [event.count for event in result.events] == [sum(text != cut for text, cut in cuts.items())]


def test_an_unknown_encoding_is_a_mistake(job):
    rule, protocol = "left_bytes(V, 4, 'klingon')", "records:\n  R: {V: char(4)}\n"
    assert "not a known encoding" in job.mistakes(CUTTING.format(rule), protocol, A={"ID": [1], "V": ["a"]})
