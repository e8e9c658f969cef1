"""Which layout a library gives each data file."""

import pytest

from migrate.sources.library.opening import open_library
from migrate.sources.open import argument_options
from tests.support.members import dds, record


def paired(folder, data, layouts):
    """The name of the data file's layout, or what is said of its lack."""
    (folder / "other.csv").write_text("A,B\n1,2\n")
    (folder / data).write_bytes("ANA EVA RUI ".encode("cp037"))
    for name in layouts.split():
        lines = [record(), dds("NAME", 4)] if ".pf" in name else ["       01 R.", "          05 NAME PIC X(4)."]
        (folder / name).write_text("\n".join([*lines, ""]))
    with open_library(argument_options(folder)) as library:
        found = [table.layout.name for table in library.tables if table.layout]
        return " ".join([*found, *(each.problem for each in library.failures)])


@pytest.mark.parametrize(
    ("data", "layouts", "own"),
    [
        ("LIB.ORDERS.dat", "LIB.CUST.pf", "ORDERS.pf"),
        ("LIB.ORDERS", "LIB.CUST.pf", "ORDERS.pf"),
        ("PROD.APP.ORDERS.DATA.PS", "PROD.APP.CUST.cpy", "ORDERS.pf"),
        ("ORDER-LINES.dat", "ORDER-HEADER.cpy", "ORDER-LINES.pf"),
        ("T-002.dat", "T-001.cpy", "T-002.pf"),
    ],
)
def test_a_layout_whose_name_only_starts_alike_is_not_taken(tmp_path, data, layouts, own):
    assert paired(tmp_path, data, layouts).startswith(f"has no layout. Call its layout {own}")
    assert paired(tmp_path, data, own) == own


@pytest.mark.parametrize(
    ("data", "layouts", "own"),
    [
        ("LIB.CUST.dat", "LIB.ADDR.pf", "LIB.CUST.pf"),
        ("LIB.CUST", "LIB.ADDR.pf", "LIB.CUST.pf"),
        ("LIB.CUST.2024.dat", "LIB.ADDR.pf", "LIB.CUST.pf"),
        ("PROD.CUST.DATA.PS", "PROD.ADDR.cpy DATA.cpy", "CUST.cpy"),
        ("PROD.CUST.DATA.PS", "PROD.ADDR.cpy", "PROD.CUST.cpy"),
        ("PROD.CUST.ORDERS", "CUST.cpy", "ORDERS.cpy"),
        ("ORDER.dat", "ORDER-LINES.cpy", "ORDER.cpy"),
        ("CUST-2024.dat", "", "CUST-Customer_master.pf"),
        ("LIB.CUST.dat", "", "CUST-Customer_master.pf"),
        ("CUST.MBR1.dat", "", "CUST.pf.txt"),
        ("CUST.out", "", "CUST.pf"),
    ],
)
def test_a_data_file_gets_its_own_layout_among_others(tmp_path, data, layouts, own):
    assert paired(tmp_path, data, f"{layouts} {own}") == own
