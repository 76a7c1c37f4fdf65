import os

import pytest

from cranepilot.core.errors import InputError
from cranepilot.core.files import read_bytes, replacing


def test_an_interrupted_write_keeps_the_old_file_and_leaves_no_other(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"result\.txt: cannot write"), replacing(tmp_path / "file" / "result.txt"):
        pass


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "big").write_bytes(bytes(1_000_001))
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_bytes(tmp_path / "big", limit_mb=1)


def test_a_replaced_file_stays_as_private_as_it_was(tmp_path):
    path = tmp_path / "crane.toml"
    path.touch(0o640)
    with replacing(path) as scratch:
        assert scratch.stat().st_mode & 0o777 == 0o640
        scratch.write_text("password")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("password", 0o640)


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(InputError, match="a device or a pipe"), replacing(pipe) as scratch:
        scratch.touch()
    assert pipe.is_fifo()
