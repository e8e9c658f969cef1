import openpyxl

import migrate
from tests.support.audited import ORDERS, run_orders


def test_a_constant_that_looks_like_the_workbooks_own_markup_stays_text(job):
    run_orders(job, ORDERS.replace("NAME: NAME", "NAME: {value: <r></r>}"))

    sheet = migrate.check(job.folder / "mapping.yaml", sheet=job.folder / "rules.xlsx").sheet

    assert any("<r></r>" in row for row in openpyxl.load_workbook(sheet)["Fields"].values)
