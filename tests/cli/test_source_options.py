import subprocess
import sys

import pytest

from migrate.sources.options import SourceOptions


def test_the_command_line_has_every_option_but_the_password(cli):
    words = cli("export", "--help").stdout.split()
    missing = {name for name in SourceOptions.model_fields if f"--{name.replace('_', '-')}" not in str(words)}
    assert missing == {"password"} and "--file" not in words and "--connection" not in words


@pytest.mark.slow
def test_the_list_of_commands_needs_no_models():
    script = (
        "import sys; from migrate.cli import app; app(['--help'], standalone_mode=False);"
        " sys.exit('pydantic' in sys.modules or 'pyarrow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
