"""SQL reads only the first member of a file, and says nothing of the others."""

from contextlib import suppress

from sqlglot import exp

from migrate.core import MigrateError
from migrate.database import Connection, HostCatalog, Product, find_table, parse_query


def refuse_several_members(connection: Connection, query: str) -> None:
    for library, name in _tables_in(query) if connection.product is Product.IBM_I else ():
        members: tuple[str, ...] = ()
        with suppress(MigrateError):  # a name that the catalog does not list is for the host to judge
            table = find_table(connection, connection.quoted(library, name), anywhere=False)
            members = HostCatalog(connection).with_members(table).members or ()
        if len(members) > 1:
            raise MigrateError(
                f"{table} has {len(members):,} members, and the query would read only the first. Give it as a `table`,"
                " which reads them all, and query that source. To read one member, query an alias that is made with"
                f" CREATE ALIAS LIBRARY.NAME FOR {table} ({members[0]})."
            )


def _tables_in(query: str) -> list[tuple[str, str]]:
    if (tree := parse_query(query)) is None:
        return []
    own = {("", each.alias) for each in tree.find_all(exp.CTE)}
    return sorted({(table.db, table.name) for table in tree.find_all(exp.Table) if table.name} - own)
