from pathlib import Path

import pytest


@pytest.fixture
def saved(tmp_path):
    """The path of a file in cases/, or of a new file with this content. Tables pass through."""

    def saved(content, name="table.txt"):
        if isinstance(content, str) and "\n" not in content:
            return Path(__file__).parent / "cases" / content
        if not isinstance(content, str | bytes):
            return content
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return saved
