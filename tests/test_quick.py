"""What `pytest --quick` runs, leaves out and refuses."""

import subprocess
import sys

import pytest

from tests.support.pages import ROOT

TESTS = """
import socket, subprocess, sys, pytest

@pytest.fixture
def h2(): raise AssertionError

@pytest.fixture
def table(h2): pass

def test_plain(): pass
def test_with_a_server(table): pass
def test_with_a_program(): subprocess.run([sys.executable, "-V"])
def test_with_a_port(): socket.create_server(("127.0.0.1", 0)).close()

@pytest.mark.slow
def test_marked(): raise AssertionError
"""


@pytest.mark.slow
def test_no_test_that_needs_more_than_its_process_passes_as_quick(tmp_path):
    (tmp_path / "test_some.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "tests.support.quick", "--quick", "--rootdir", tmp_path, tmp_path]

    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout

    assert "2 failed, 1 passed, 2 deselected" in printed, printed
    assert "but it started " in printed and "but it used the address " in printed
