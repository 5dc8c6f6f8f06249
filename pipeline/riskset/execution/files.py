"""Files that appear whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from riskset.errors import ConfigError


def is_same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `file` if the block succeeds."""
    from riskset.execution.scratch import private_folder

    file = file.expanduser().resolve()
    if file.exists() and not file.is_file():
        raise ConfigError(f"{file} is not a file. Name the file to write.")
    with private_folder(file.parent) as folder:
        draft = folder / f"draft{''.join(file.suffixes)}"
        yield draft
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
