"""Whether a copybook's COMP is binary, as on a mainframe, or packed, as on IBM i: the data tells, or the user must."""

from decimal import Decimal
from pathlib import Path

from migrate.core import MigrateError, Place
from migrate.layout import Compiler, Field, Kind, Language, first_comp, language_of, load_layout, read_records
from migrate.sources.fixed import open_fixed
from migrate.sources.options import SourceOptions

_SAMPLE_RECORDS, _SAMPLE_FIELDS = 2000, 100
# Six in sixteen binary numbers end like a packed one by chance, and a small packed number is a valid binary one too.
_CLEAR_LEAD = 2
_REMEDY = "Give `compiler: mainframe` (binary) or `compiler: ibm-i` (packed)."


def with_compiler(name: str, options: SourceOptions, folder: Path) -> SourceOptions:
    """The options of a fixed file, with the `compiler` that its first records show if its copybook needs one."""
    data, copybook = folder / str(options.file), folder / str(options.layout)
    is_cobol = language_of(copybook) is Language.COBOL
    if options.compiler and not is_cobol:
        problem = f"`compiler` applies to a copybook, and {copybook.name} is none. Remove it."
        raise MigrateError(problem, options.place.if_in_file)
    if options.compiler or not is_cobol or (item := first_comp(read_records(copybook))) is None:
        return options
    undecided = MigrateError(
        f"{item.name} is COMP, which compilers store differently, and {data.name} does not show how. {_REMEDY}",
        item.place,
    )
    binary = [field for field in load_layout(copybook, "mainframe").fields if field.kind is Kind.BINARY]
    try:
        packed = load_layout(copybook, "ibm-i")
    except MigrateError:
        raise undecided from None
    names = [field.name for field in binary if packed.named(field.name).kind is Kind.PACKED][:_SAMPLE_FIELDS]
    shares: dict[Compiler, float | None] = {}
    refusals: list[MigrateError] = []
    for compiler in ("mainframe", "ibm-i"):
        try:
            trial = options.model_copy(update={"compiler": compiler, "blank_numbers": None, "null_values": None})
            shares[compiler] = _fitting_share(name, trial, folder, names)
        except MigrateError as error:
            if any(mistake.place != Place(data) for mistake in error.mistakes):  # says nothing of the data
                raise
            refusals.append(error)
    if not shares:
        raise refusals[0]
    best, *others = sorted(shares, key=lambda compiler: shares[compiler] or 0, reverse=True)
    if others and (share := shares[best]) is not None and share <= _CLEAR_LEAD * (shares[others[0]] or 0):
        raise undecided
    return options.model_copy(update={"compiler": best})


def _fitting_share(name: str, options: SourceOptions, folder: Path, names: list[str]) -> float | None:
    """Of the first records' values in these fields. None if there is no record, and so nothing to misread."""
    source = open_fixed(name, options, folder)
    stored = next((batch for batch in source.stored() if len(batch)), None)
    if stored is None:
        return None
    rows = source.decoder(stored.slice(0, _SAMPLE_RECORDS), names)
    fields = [field for field in source.declared_fields if field.name in names]
    fitting = sum(_count_fitting(rows.values[field.name].to_pylist(), field) for field in fields)
    return fitting / max(len(rows) * len(fields), 1)


def _count_fitting(numbers: list[int | Decimal | None], field: Field) -> int:
    """A packed number checks itself. Any bytes are a binary one, so it must keep to its digits, and not be unset."""
    if field.kind is Kind.PACKED:
        return sum(number is not None for number in numbers)
    limit = Decimal(10) ** (field.size - field.scale)
    return sum(0 < abs(Decimal(number)) < limit for number in numbers if number is not None)
