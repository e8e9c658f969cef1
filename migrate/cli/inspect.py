from pathlib import Path
from typing import Annotated, Any

import typer

from migrate.cli.source_options import with_source_options

_SOURCE = "A jdbc: or odbc: connection; DDS, a copybook, SQL, an FDF or a column listing; a folder; or a data file."
_TABLES = "Tables or sheets: LIBRARY.TABLE, a pattern such as 'LIBRARY.CUST*', or a library; or more members."


@with_source_options
def inspect(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=_SOURCE)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the layouts.")],
    tables: Annotated[list[str] | None, typer.Argument(metavar="TABLE", help=_TABLES)] = None,
    mapping: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draft a one-to-one mapping, with its protocol.")
    ] = None,
    specification: Annotated[
        bool | None, typer.Option(help="Whether a sheet specifies a load file, where its header does not tell.")
    ] = None,
    when: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GROUP:FIELD=VALUE",
            help="A copybook's record holds the group only when the field has the value.",
        ),
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Pass over a folder's file or a pattern of them, or a specification's sheet, column or 'row 12'.",
        ),
    ] = None,
    description_encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the members or the specification, if not UTF-8.")
    ] = None,
    **options: Any,
) -> None:
    """Turn DDS, copybooks or SQL into layouts, or the target's specification sheet into a protocol.

    Given a protocol, it writes a copybook for the target's team.

    Example: migrate inspect CUSTOMER.pf --ccsid 37 --out layouts --mapping customer.yaml
    """
    import migrate
    from migrate.report import show_inspection

    result = migrate.inspect(
        source,
        tables or (),
        out=out,
        mapping=mapping,
        specification=specification,
        when=when or (),
        skip=skip or (),
        description_encoding=description_encoding,
        **options,
    )
    show_inspection(result)
    raise typer.Exit(0 if result else 1)
