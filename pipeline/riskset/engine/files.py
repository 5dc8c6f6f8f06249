"""Files that appear whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from riskset.engine.scratch import private_folder
from riskset.errors import ConfigError


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `file` if the block succeeds."""
    file = file.expanduser().resolve()
    if file.exists() and not file.is_file():
        raise ConfigError(f"{file} is not a file. Name the file to write.")
    with private_folder(file.parent) as folder:
        draft = folder / f"draft{''.join(file.suffixes)}"
        yield draft
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
