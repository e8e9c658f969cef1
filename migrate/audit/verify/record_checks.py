"""Holds each record to the protocol: its type, length and line end, and every byte of every field."""

import codecs
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from migrate.audit import kernels
from migrate.audit.load_file import Records
from migrate.audit.verify.findings import Fault, Findings
from migrate.codec import (
    FILL,
    UNKNOWN,
    Bytes,
    FieldEncoder,
    Indexes,
    RecordChunk,
    RecordTypes,
    decode,
    fill_record,
    is_valid,
    line_end,
    single,
    template,
    to_numpy,
)
from migrate.core import masked
from migrate.layout import TEMPORAL_KINDS, TEXT_KINDS, UTF16, CodePage, Field, Kind, Layout, Protocol, code_page

_ANY = bytes(range(256))
_LINE_ENDS = {"lf": "LF", "crlf": "CR LF"}

# By record and field: contents that the mapping writes on purpose, whatever the protocol says of the field.
Excused = Mapping[tuple[int, str], Collection[bytes]]


class RecordChecks:
    def __init__(self, protocol: Protocol, excused: Excused | None = None) -> None:
        """Without `excused` the file is someone else's, whose fillers may hold any text."""
        self.protocol, self.types, self.ending = protocol, RecordTypes.of_protocol(protocol), line_end(protocol)
        self.fill = fill_record(protocol).removesuffix(self.ending)
        self.fields = [_FieldChecks(protocol, index, excused) for index in range(len(protocol.records))]

    def check(self, chunk: RecordChunk, findings: Findings) -> dict[int, Records]:
        """Gives the chunk's records by type."""
        self._check_line_ends(chunk, findings)
        findings.add_each(chunk.rows_of(UNKNOWN), lambda row: self._unknown(chunk, row, findings.file))
        if self.fill and len(rows := chunk.rows_of(FILL)):
            wrong = (chunk.records(rows, len(self.fill))[0] != self.fill[0]).any(axis=1)
            wrong |= chunk.lengths[rows] != len(self.fill)
            problem = f"should pad the last block with {len(self.fill)} bytes of its fill"
            findings.add_each(rows[wrong], lambda row: _fault(chunk, row, findings.file, problem))
        present = np.flatnonzero(np.bincount(chunk.types - FILL)[-FILL:]).tolist()
        return {index: self._check_type(chunk, chunk.rows_of(index), index, findings) for index in present}

    def with_alike_records_told_apart(self, chunk: RecordChunk) -> RecordChunk:
        """Where constants do not tell records apart, a line is the first of them that it is a sound example of."""
        types = chunk.types.copy()
        for index in range(len(self.protocol.records)):
            if twins := self.types.twins(index):
                rows = chunk.rows_of(index)
                for twin in [index, *twins]:
                    trial = Findings(room=len(rows))
                    self._check_type(chunk, rows, twin, trial)
                    sound = ~np.isin(rows + chunk.first_line, [fault.line or 0 for fault in trial.faults])
                    types[rows[sound]], rows = twin, rows[~sound]
        return replace(chunk, types=types)

    def _check_type(self, chunk: RecordChunk, rows: Indexes, index: int, findings: Findings) -> Records:
        layout, file = self.protocol.records[index], findings.file
        length = self.protocol.length or layout.length
        matrix, beyond = chunk.records(rows, layout.length, length)

        def wrong_length(row: int) -> Fault:
            found = int(chunk.lengths[row])
            problem = f"has {found:,} bytes, where the protocol gives it {length:,}"
            return _fault(chunk, row, file, problem, layout.name, min(found, length))

        def not_padding(row: int) -> Fault:
            at = layout.length + int(np.argmax(_line(chunk, row)[layout.length :] != chunk.blank))
            return _fault(chunk, row, file, "should be blank after its last field", layout.name, at)

        fits = chunk.lengths[rows] == length
        findings.add_each(rows[~fits], wrong_length)
        findings.add_each(rows[fits & (beyond != 0)], not_padding)
        offsets = chunk.offset + chunk.starts[rows]
        records = Records(layout, self.protocol.encoding, matrix, chunk.first_line + rows, offsets)
        self.fields[index].check(records, findings)
        return records

    def _check_line_ends(self, chunk: RecordChunk, findings: Findings) -> None:
        if not self.ending:
            return
        ends, following = chunk.starts + chunk.lengths, np.append(chunk.starts[1:], len(chunk.data))
        wrong = following - ends != len(self.ending)
        for place, byte in enumerate(self.ending):
            wrong |= chunk.data.take(ends + place, mode="clip") != byte

        def fault(row: int) -> Fault:
            found = chunk.data[ends[row] : following[row]].tobytes().hex(" ").upper() or "nothing"
            problem = f"should end with {_LINE_ENDS[self.protocol.newline]}, and ends with {found}"
            return _fault(chunk, row, findings.file, problem, at=int(chunk.lengths[row]))

        findings.add_each(np.flatnonzero(wrong), fault)

    def _unknown(self, chunk: RecordChunk, row: int, file: str) -> Fault:
        line = _line(chunk, row).tobytes()
        if not line:
            return _fault(chunk, row, file, "is empty")
        if line.startswith(codecs.BOM_UTF8):
            return _fault(chunk, row, file, "starts with a byte order mark, which an editor may have added")
        misses = {
            kind.index: sorted(at for at, byte in kind.marks if line[at : at + 1] != bytes([byte]))
            for kind in self.types.types
            if kind.index != FILL
        }
        start = code_page(self.protocol.encoding).decode(line[:20], "backslashreplace")
        start = masked(start, any(record.schema.sensitive for record in self.protocol.records))
        closest = min(misses, key=lambda index: len(misses[index]))
        if not misses[closest]:
            return _fault(chunk, row, file, f"is beyond the records that the run wrote: '{start}'")
        layout, at = self.protocol.records[closest], misses[closest][0]
        field = next(field for field in layout.fields if field.offset <= at < field.end)
        problem = f"has the constants of no record of the protocol; it starts '{start}'"
        return replace(_fault(chunk, row, file, problem, at=at), field=field.name)


def _line(chunk: RecordChunk, row: int) -> Bytes:
    return chunk.data[chunk.starts[row] :][: chunk.lengths[row]]


def _fault(chunk: RecordChunk, row: int, file: str, problem: str, record: str = "", at: int = 0) -> Fault:
    offset = chunk.offset + int(chunk.starts[row]) + at
    return Fault("record", problem, file, chunk.first_line + int(row), record, "", at + 1, offset)


class _FieldChecks:
    """Most fields are sound if each byte is one of a set. Only other fields, and unusual records, are decoded."""

    def __init__(self, protocol: Protocol, index: int, excused: Excused | None) -> None:
        layout = protocol.records[index]
        self.template = np.frombuffer(template(layout, protocol), np.uint8)
        self.fields = [self._as_checked(field, excused is None) for field in _with_gaps(layout)]
        self.encoders = {field: FieldEncoder(replace(field, offset=0), protocol) for field in self.fields}
        self.excused = {field: [*(excused or {}).get((index, field.name), ())] for field in self.fields}
        self.usual = {field: self._usual(field, self.encoders[field].page) for field in self.fields}
        positions = [each for field in self.fields for each in self.usual[field] or [_ANY] * field.width]
        classes = {usual: 256 * number for number, usual in enumerate(dict.fromkeys(positions))}
        self.classes = np.array([classes[usual] for usual in positions], np.uint32)
        self.unusual = np.ones(256 * len(classes), np.uint8)
        for usual, start in classes.items():
            self.unusual[start : start + 256][list(usual)] = 0

    def check(self, records: Records, findings: Findings) -> None:
        flagged = np.empty(len(records), np.uint8)
        kernels.flag_unusual(records.matrix, self.classes, self.unusual, flagged)
        unusual = records.take(np.flatnonzero(flagged))
        for field in self.fields:
            if len(doubted := unusual if self.usual[field] else records):
                self._check_field(doubted, field, findings)

    @staticmethod
    def _as_checked(field: Field, foreign: bool) -> Field:
        free = foreign and field.kind is Kind.FILLER and not field.pad and field.name
        return replace(field, kind=Kind.CHAR) if free else field

    def _usual(self, field: Field, page: CodePage) -> list[bytes] | None:
        if not field.needs_rule:
            return [bytes([byte]) for byte in self.template[field.offset : field.end]]
        if field.allowed:
            return None
        if field.kind is Kind.CHAR and page.name != UTF16:
            text = bytes(byte for character, byte in page.byte_of.items() if character.isprintable())
            usual = [text] * field.width
            if field.required:
                usual[-1 if field.align == "right" else 0] = text.replace(page.encode(" "), b"")
            return usual
        if field.kind is Kind.DIGITS and field.number_pad == "0" and not field.blank_when_zero:
            usual = [page.encode("0123456789")] * field.size
            if field.point:
                usual.insert(field.size - field.scale, page.encode(field.point))
            if field.sign:
                usual.insert(0 if field.sign == "leading" else len(usual), page.encode("+-"))
            return usual
        return None

    def _check_field(self, records: Records, field: Field, findings: Findings) -> None:
        content, encoder = records.matrix[:, field.offset : field.end], self.encoders[field]
        rows, reasons = self._unsound(records, field)
        wrong = np.ones(len(rows), np.bool_)
        for accepted in [*self.excused[field], *([encoder.empty] if field.empty and not field.required else [])]:
            wrong &= (content[rows] != np.frombuffer(accepted, np.uint8)).any(axis=1)
        rows, first = np.unique(rows[wrong], return_index=True)
        reasons = reasons[wrong][first]

        def describe(row: int) -> tuple[int, str]:
            usual = zip(content[row].tolist(), self.usual[field] or [], strict=False)
            at = next((at for at, (byte, allowed) in enumerate(usual) if byte not in allowed), 0)
            return at, f"{records.shown(field, row)} {reasons[np.searchsorted(rows, row)]}"

        findings.add_fields("field", records, field, rows, describe)

    def _unsound(self, records: Records, field: Field) -> tuple[Indexes, np.ndarray[tuple[int], np.dtype[np.object_]]]:
        """A row may be named twice, and its first reason counts."""
        found: list[tuple[Indexes, str | list[str]]] = []
        if not field.needs_rule:
            fixed = records.matrix[:, field.offset : field.end] != self.template[field.offset : field.end]
            should = f"should be '{field.value}'" if field.value is not None else f"should be {field.pad or 'blank'}"
            found.append((np.flatnonzero(fixed.any(axis=1)), should))
        else:
            decoded = decode(records.matrix, replace(records.layout, fields=(field,)), [field.name])
            values, encoder = single(decoded.values.column(0)), self.encoders[field]
            invalid = (
                f"is not {encoder.page.name} text" if field.kind in TEXT_KINDS else f"is not a valid {field.spelling}"
            )
            found.append((to_numpy(single(decoded.damage["row"])), invalid))
            if field.kind in TEMPORAL_KINDS:  # blanks and zeros both read as NULL, whatever `empty` allows
                allowed = f"is empty as {field.empty}" if field.empty and not field.required else "may not be empty"
                found.append((np.flatnonzero(~is_valid(values)), f"is no {field.kind}, and the field {allowed}"))
            if field.allowed or field.kind not in TEMPORAL_KINDS:
                misfits = encoder.write(values, np.empty((len(values), field.width), np.uint8))
                found.append((misfits.rows, misfits.reasons))
        reasons = [np.broadcast_to(np.array(why, object), len(rows)) for rows, why in found]
        return np.concatenate([rows for rows, _ in found]), np.concatenate(reasons)


def _with_gaps(layout: Layout) -> list[Field]:
    """The fields in order, with a nameless filler wherever `start` leaves room between them."""
    fields, end = [], 0
    for field in sorted(layout.fields, key=lambda field: field.offset):
        fields += [Field("", Kind.FILLER, field.offset - end, offset=end)] if field.offset > end else []
        fields.append(field)
        end = field.end
    return fields
