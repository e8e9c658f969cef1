"""What export and profile say of a file with several kinds of record."""

from collections.abc import Sequence

from migrate.report.wording import first_of


def advice_on_redefined(columns: Sequence[str]) -> str:
    return (
        f"Other fields redefine the bytes of {first_of(columns, 3)}, so these values may belong to another kind of"
        " record. Say which records hold each group with `migrate inspect COPYBOOK --when GROUP:FIELD=VALUE`, and use"
        " the layout that it writes."
    )
