import pytest

from migrate.report.wording import coverage_percent, describe_account
from migrate.sources.source import InputAccount, PassedOver


@pytest.mark.parametrize(("share", "told"), [(0, "0%"), (2 / 3, "67%"), (0.999, "99%"), (1, "100%")])
def test_only_full_coverage_is_100_percent(share, told):
    assert coverage_percent(share) == told


def test_what_is_passed_over_is_counted_once():
    fillers, mark = PassedOver("fillers", 6, "byte"), PassedOver("an end-of-file mark", 1, "byte")

    one, two = InputAccount(16, "byte", 10, 0, (fillers,)), InputAccount(17, "byte", 10, 0, (fillers, mark))

    assert describe_account(one) == "16 bytes = 10 in rows + 6 passed over: fillers."
    assert describe_account(two).endswith("7 passed over. Passed over 6 bytes: fillers; 1 byte: an end-of-file mark.")
