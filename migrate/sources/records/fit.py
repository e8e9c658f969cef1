"""Refuses a file that its layout plainly does not describe. Dirty values alone never do that."""

import re
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NoReturn

import numpy as np

from migrate.codec import Bytes, Framing, Indexes, Mask, read_bytes
from migrate.core import MigrateError, Place, from_data
from migrate.layout import UTF8, CodePage, Field, Kind, Layout
from migrate.sources.options import SourceOptions
from migrate.sources.records.lines import LineLength
from migrate.sources.records.period import other_record_length, repeats, word_starts
from migrate.sources.records.positions import bytes_of
from migrate.sources.records.sample import SAMPLE_FIELDS, certain_fields, count_malformed, digit_fields

_PERIOD_BYTES = 2**16
_LEAST_RECORDS = 8  # fewer may all be dirty
_CHECK_LAYOUT = "Check that the layout is this file's, and of the same version."


@dataclass(frozen=True)
class Fit:
    path: Path
    layout: Layout
    page: CodePage
    framing: Framing
    options: SourceOptions
    records: Bytes  # the first ones, at full size
    lengths: Indexes  # their own

    def check_size(self, length: int) -> None:
        """Of records that lie end to end."""
        size = self.framing.end - self.framing.start
        if (stated := self.options.record_length) and stated < length:
            self._refuse(f"has a record_length of {stated}, where the layout has {length}. {_CHECK_LAYOUT}")
        if stated and not size % length:
            return
        data = read_bytes(self.path, self.framing.start, min(size, max(_PERIOD_BYTES, 8 * length)))
        starts = word_starts(data, self.page)
        if self.page.name == UTF8:
            in_characters = starts[data & 0xC0 != 0x80]
            if repeats(in_characters, length)[0] > repeats(starts, length)[0] + 1:
                self._refuse(
                    "has widths that count characters, not bytes, and no line ends by which to find its records."
                    " Transfer it again in binary mode, or with line ends."
                )
        find_other = partial(other_record_length, starts, length, {size, self.path.stat().st_size})
        if size % length:
            other, count = find_other(), size // length
            self._refuse(
                f"has {size:,} bytes: {count:,} record{'s' * (count != 1)} of {length} bytes, with a remainder of"
                f" {size % length}. "
                + (f"Its bytes repeat every {other}. {self._why_other_length()}" if other else self._why_remainder())
            )
        is_proved = size == length or (self._malformed and not any(self._malformed.values()))
        if other := (None if is_proved else find_other()) or self._part_of_record(starts):
            self._refuse(
                f"seems to have records of {other} bytes, where the layout has {length}. {self._why_other_length()}"
            )

    def check_lengths(self, lines: LineLength) -> None:
        """Of lines, and of records with length words."""
        length, usual = self.layout.length, lines.usual
        called = "line" if self.framing.format == "lines" else "record"
        said = f"every {called} is {usual} bytes, where the layout has {length}" if usual else ""
        if called == "line" and usual != length and not (self.options.record_length and usual is None):
            self._check_sign_places(said)
        if not usual or usual == length or usual == self.options.record_length:
            return
        if usual < length and lines.is_padded and not bytes_of(self.layout.column_fields, self.layout)[usual:].any():
            return
        moved = self._moved_field()
        if usual < length or moved:
            self._refuse(
                f"{said}{f', and {moved.name} seems out of place' if moved else ''}. {_CHECK_LAYOUT}"
                f"{self._date_formats()} Only if its fields are all in place, give the file's length as"
                " `record_length`."
            )

    def check_ends(self, too_long: int) -> None:
        count = len(self.records)
        if too_long > max(count // 2, 1) and too_long >= min(count, _LEAST_RECORDS):
            longest = int(self.lengths.max())
            self._refuse(
                f"has records of up to {longest} bytes, where the layout has {self.layout.length}. {_CHECK_LAYOUT}"
                f" If it only lacks fields at the end that you do not need, give `record_length: {longest}`."
            )

    def check_values(self) -> None:
        count, malformed = len(self.records), self._malformed
        if count >= _LEAST_RECORDS and len(malformed) > 1 and not self.options.record_length:
            bad = [field.name for field, each in malformed.items() if 2 * each > count]
            if 4 * len(bad) > 3 * len(malformed):
                self._refuse(
                    f"does not fit its layout: {', '.join(bad[:5])} hold no valid value in most records."
                    f" {_CHECK_LAYOUT} Check too for a header before the first record, whose size `skip_start` gives."
                    f" To read it all the same, give `record_length: {self.layout.length}`."
                )

    def check_header(self) -> None:
        names = [name.upper() for name in self.layout.schema.names]
        if self.framing.format != "lines" or len(names) < 2:
            return
        start = read_bytes(self.path, self.framing.start, min(self.framing.end - self.framing.start, _PERIOD_BYTES))
        size = 0
        for number, line in enumerate(start.tobytes().split(bytes([self.framing.newline]))[:5], 1):
            size += len(line) + 1
            text = self.page.decode(line, "replace").upper()
            words = set(re.findall(r"[\w#$@]+", text))
            in_place = {field.name.upper() for field in self.layout.column_fields if _is_heading(text, field)}
            if len(found := in_place | words.intersection(names)) > max(len(names) / 2, 1) and not any(
                word.isdecimal() for word in words - found
            ):
                skipped = self.framing.start + size
                self._refuse(f"line {number} holds the names of fields. To pass it over, give `skip_start: {skipped}`.")

    @cached_property
    def _malformed(self) -> dict[Field, int]:
        ignored = {name.upper() for name in self.options.ignore or ()}
        fields = [field for field in digit_fields(self.layout) if field.name.upper() not in ignored]
        return dict(zip(fields, count_malformed(self.records, fields, self.layout), strict=False))

    def _moved_field(self) -> Field | None:
        """The first that is malformed in most records, or is a text that mostly starts with blanks."""
        is_blank, counts = self.records == self.page.byte_of[" "], dict(self._malformed)
        texts = [field for field in certain_fields(self.layout) if field.kind is Kind.CHAR and field.align != "right"]
        for field in texts[:SAMPLE_FIELDS]:
            counts[field] = int((is_blank[:, field.offset] & ~is_blank[:, field.offset : field.end].all(axis=1)).sum())
        moved = (field for field, count in counts.items() if 2 * count > len(self.records))
        return min(moved, key=lambda field: field.offset, default=None)

    def _check_sign_places(self, said: str) -> None:
        """ACS writes a number for people: with a place for its sign, and one for its point."""
        fields = [each for each in digit_fields(self.layout) if each.kind in (Kind.ZONED, Kind.DIGITS)]
        added, example = 0, ""
        for field in fields[:SAMPLE_FIELDS]:
            start, added = field.offset + added, added + 1 + (field.scale > 0)
            if field.end + added > self.layout.length:
                break
            shown = [self.page.decode(each.tobytes(), "replace") for each in self.records[:, start : field.end + added]]
            shape = re.compile(r"(-| +-?)\d*" + (rf"[.,]\d{{{field.scale}}}" if field.scale > 0 else r"\d"))
            fitting = list(filter(shape.fullmatch, shown))
            if field.point or 2 * len(fitting) <= len(shown):
                return
            cut, whole = from_data(fitting[0][: field.width]), from_data(fitting[0])
            example = example or f"{field.name} is '{cut}', but seems to be '{whole}'"
        if example:
            self._refuse(
                f"{said or 'does not fit its layout'}: {example}. ACS text files add a place for the sign, and one"
                " for the point. Give the transfer's FDF file as the layout, or download the table as CSV."
                + f" If the first value is right, give `record_length: {self.layout.length}`."
                * (not said)
            )

    def _part_of_record(self, starts: Mask) -> int | None:
        """A length of which the layout's is a multiple, so that later records would vanish into its fields."""
        length, count = self.layout.length, len(starts) // self.layout.length
        if count < 2 or len(certain_fields(self.layout)) < len(self.layout.fields):
            return None
        is_always = starts[: count * length].reshape(count, length).all(axis=0)
        is_field = np.isin(np.arange(length), [field.offset for field in self.layout.fields])
        for part in (length // times for times in (4, 3, 2) if length % times == 0):
            always, fields = is_always.reshape(-1, part).copy(), is_field.reshape(-1, part)
            # A record's start does not show after a text that fills the record before it.
            always[:, 0] |= count > 2 and 3 * np.count_nonzero(starts[::part]) > len(starts) // part
            is_lost = (always.all(axis=0) & fields[0] & ~fields[1:].any(axis=0)).any()
            is_alike = (always == always[0]).all() and always[0, 0] and repeats(starts, part)[1] > 0.8
            if is_lost and is_alike and (always[0] & fields[0]).sum() > 1:
                return part
        return None

    def _why_other_length(self) -> str:
        return (
            f"{_CHECK_LAYOUT}{self._date_formats()} If its fields are right, and it lacks at most some at the end, give"
            " the length that DSPFD shows as `record_length`."
        )

    def _why_remainder(self) -> str:
        return (
            f"Either the layout is not this file's, or the transfer was cut short or not binary.{self._date_formats()}"
            " Only if the file has a header or trailer, give its size as skip_start or skip_end."
            + " If records leave out the items that they do not use, give `occurs: compact`."
            * bool(self.layout.most_items)
        )

    def _date_formats(self) -> str:
        names = [field.name for field in self.layout.fields if field.kind is Kind.DATE and field.width == 10]
        return (
            f" A date ({', '.join(names[:3])}) takes 8 bytes, not 10, with a DATFMT such as *DMY, which Generate SQL"
            " leaves out: DSPFFD shows it."
        ) * bool(names)

    def _refuse(self, problem: str) -> NoReturn:
        raise MigrateError(problem, Place(self.path))


def _is_heading(line: str, field: Field) -> bool:
    """A name may be cut to its field's width."""
    return field.width > 1 and line[field.offset : field.end].strip() == field.name.upper()[: field.width]
