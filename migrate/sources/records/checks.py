"""What is checked when a fixed file is opened, on a sample from its start. The likeliest cause is named first."""

import numpy as np

from migrate.codec import Expander
from migrate.codec import kernels as kernels
from migrate.core import MigrateError, Place, from_data
from migrate.layout import Kind
from migrate.sources.records.alphabet import check_alphabet, refuse_utf8
from migrate.sources.records.batches import refuse_uncovered_data
from migrate.sources.records.description import Description
from migrate.sources.records.fit import Fit
from migrate.sources.records.reader import RecordReader
from migrate.sources.records.sample import certain_fields
from migrate.sources.records.transfer import refuse_translated_layout, refuse_translated_values


def check_start(reader: RecordReader, description: Description) -> None:
    options = reader.options
    path, layout, page, framing = reader.path, reader.layout, reader.page, reader.framing
    size, length = framing.end - framing.start, reader.types.length
    if not size:
        return
    is_end_to_end = framing.format == "fixed" and not reader.is_unmarked and length is not None
    is_whole = not (is_end_to_end and length and size % length)
    sample = reader.sample()
    # The blanks that short records were given say nothing of the file's alphabet.
    check_alphabet(path, sample.matrix * (np.arange(layout.length) < sample.own_lengths[:, None]), layout)
    if not is_whole:  # text mode changes the size too, and moves all but the first record
        check_alphabet(path, sample.matrix[:1], layout)
    if description.is_of_host:
        refuse_translated_layout(path, layout, page, {name.upper() for name in options.ignore or ()})
    refuse_utf8(path, framing, layout)
    refuse_translated_values(path, sample.matrix, layout, page)
    is_placed = sample.is_readable | (sample.found != kernels.UNCLEAR_WIDTHS)  # the others have a cause already
    fit = Fit(path, layout, page, framing, options, sample.matrix[is_placed], sample.own_lengths[is_placed])
    if is_end_to_end and length and (reader.is_uniform or not is_whole):
        fit.check_size(length)
    if not description.is_load_file:
        fit.check_header()
    if framing.format != "fixed" and reader.is_uniform:
        fit.check_lengths(reader.line_length)
        fit.check_ends(int(np.count_nonzero(sample.found == kernels.TOO_LONG)))
        _check_trimmed_fields(reader)
    if reader.is_uniform:
        fit.check_values()
    if layout.most_items and layout.occurs is None and framing.format == "lines":
        _check_occurs(reader)
    refuse_uncovered_data(path, layout, sample, reader.types.blank)


def _check_occurs(reader: RecordReader) -> None:
    """Read as full, compact lines lose the fields after their items among the items that do not count."""
    layout = reader.layout
    last_item = max(field.end for field in layout.fields if field.needs)
    later = [field for field in certain_fields(layout) if field.offset >= last_item]
    if not later or not reader.start or not Expander.can_read(layout):
        return
    chunk, rows = reader.start
    compact, found = Expander(layout, lines=True, padded=True).marked(
        chunk.data, chunk.starts[rows], chunk.lengths[rows]
    )
    readings = [each[:, later[0].offset : later[-1].end] for each in (chunk.records(rows, layout.length)[0], compact)]
    differing = np.flatnonzero((readings[0] != readings[1]).any(axis=1))
    if len(differing) and not found.any():
        full, packed = (reader.page.decode(each[differing[0]].tobytes(), "replace").rstrip() for each in readings)
        raise MigrateError(
            f"line {rows[differing[0]] + 1} has '{from_data(full)}' from {later[0].name} on if unused items take"
            f" room, and '{from_data(packed)}' if they do not. Give `occurs: full` or `occurs: compact`.",
            Place(reader.path),
        )


def _check_trimmed_fields(reader: RecordReader) -> None:
    """A line end is not looked for inside a varying field, so one that was trimmed would swallow the next line."""
    varying = [field for field in reader.layout.fields if field.kind is Kind.VARCHAR]
    if reader.framing.format != "lines" or not varying or not reader.start:
        return
    chunk, rows = reader.start
    matrix, _ = chunk.records(rows, reader.layout.length)
    for field in varying:
        used = matrix[:, field.offset].astype(np.int64) << 8 | matrix[:, field.offset + 1]
        is_unused = np.arange(field.size) >= used[:, None]
        if (is_unused & (matrix[:, field.offset + 2 : field.end] == reader.framing.newline)).any():
            raise MigrateError(
                f"has lines that were trimmed inside {field.name}, so their ends cannot be found. Transfer it again"
                " in binary mode, with no line ends.",
                Place(reader.path),
            )
