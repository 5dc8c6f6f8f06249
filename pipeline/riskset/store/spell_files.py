"""Spells kept as Parquet beside the output, in a folder that one run writes once."""

import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from riskset.engine.files import restrict

UNPUBLISHED = "unpublished"


class SpellFolder:
    """This run's folder. It takes its place only while the run holds the database, so no other run can clear it."""

    def __init__(self, output: Path, schema: str, staged: Path | None) -> None:
        self._prefix = f"{output.name}.spells-{zlib.crc32(schema.lower().encode()):08x}-"
        self._parent, self._staged = output.parent, staged
        self.path = output.with_name(self._prefix + uuid4().hex[:12]) if staged else None

    def place(self) -> list[Path]:
        if not self.path or not self._staged:
            return []
        self._staged = self._staged.rename(self.path)
        return sorted(self.path.glob("*.parquet"))

    def clear_others(self, superseded: Sequence[str]) -> None:
        """Only those of this file's earlier runs and of killed ones: the rest may serve results that were renamed."""
        if self.path:
            (self.path / UNPUBLISHED).unlink()
        ours = re.compile(re.escape(self._prefix) + "[0-9a-f]{12}")
        for folder in self._parent.glob("*.spells-*"):
            if ours.fullmatch(folder.name) and (str(folder) in superseded or (folder / UNPUBLISHED).exists()):
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def staged_spells(
    files: Sequence[Path], private: Path, output: Path, schema: str, inputs: Sequence[Path]
) -> Iterator[SpellFolder]:
    """Move the files to a private folder on the output's disk, which may be slow, before anything is locked."""
    staged = private / "spells"
    staged.mkdir()
    (staged / UNPUBLISHED).touch()
    for number, file in enumerate(files):
        shutil.move(file, staged / f"{number:06}.parquet")
    for path in [staged, *staged.iterdir()] if files else ():
        restrict(path, inputs)
    folder = SpellFolder(output, schema, staged if files else None)
    try:
        yield folder
    except Exception:
        if folder.path and (folder.path / UNPUBLISHED).exists():
            shutil.rmtree(folder.path, ignore_errors=True)
        raise
