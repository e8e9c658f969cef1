import os

import pytest

from migrate import MigrateError
from migrate.core.files import stamp_of, was_written_since


def test_only_a_write_counts_as_one(tmp_path):
    path = tmp_path / "dump"
    path.write_text("old")
    os.utime(path, (0, 0))
    then = stamp_of(path)
    path.chmod(0o600)
    os.link(path, tmp_path / "backup")
    assert not was_written_since(path, then)
    path.write_text("new")
    assert was_written_since(path, then)
    path.unlink()
    with pytest.raises(MigrateError, match="dump: cannot be read"):
        was_written_since(path, then)
