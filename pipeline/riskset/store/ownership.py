"""Which objects of a results database are ours, and so may be replaced."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from riskset.config.quoting import identifier
from riskset.engine.database import Database
from riskset.errors import ConfigError
from riskset.store.catalogue import catalogue

FORMAT_VERSION = 2
RESULTS = "riskset_results"  # The alias of an attached results file, as sql/5_publish spells it too.
MANIFEST, HISTORIES = "objects", "histories"


def store_of(schema: str) -> str:
    """The private schema behind the results in `schema`."""
    return "_riskset" if schema.lower() == "main" else f"_riskset_{schema}"


@dataclass(frozen=True)
class Object:
    schema: str
    name: str
    kind: str = "TABLE"

    @property
    def key(self) -> tuple[str, str]:
        return self.schema.lower(), self.name.lower()

    @property
    def is_private(self) -> bool:
        return self.schema.startswith(store_of("main"))

    @property
    def local_path(self) -> str:
        """For views, which must work whatever their file is attached as."""
        return f"{identifier(self.schema)}.{identifier(self.name)}"

    @property
    def path(self) -> str:
        return f"{RESULTS}.{self.local_path}"


@dataclass
class Inventory:
    """The objects of the attached results file, as one study sees them."""

    file: Path
    schema: str
    ours: list[Object] = field(default_factory=list)
    others: list[Object] = field(default_factory=list)
    is_whole: bool = False  # Whether all that the last run made is still as it left it.

    @property
    def runs(self) -> Object | None:
        return next((found for found in self.ours if found.key == Object(self.schema, "runs").key), None)

    def refuse_clashes(self, needed: Iterable[Object]) -> None:
        keys = {wanted.key for wanted in needed}
        if clashes := [f"{found.schema}.{found.name}" for found in self.others if found.key in keys]:
            raise ConfigError(
                f"{self.file} already holds {', '.join(clashes)}, which riskset did not create or which changed "
                "since. Rename or drop that, or give the results a place of their own with `schema: NAME`."
            )


def take_inventory(db: Database, file: Path, schema: str) -> Inventory:
    manifest = Object(store_of(schema), MANIFEST)
    existing = {Object(row["schema_name"], row["name"], row["kind"]): row for row in db.rows("5_publish/objects")}
    # The manifest's own comment marks it as ours, so every format version must keep its first words.
    mark = catalogue("store")[MANIFEST].about.partition(".")[0]
    has_manifest = any(
        found.key == manifest.key and (row["comment"] or "").startswith(mark) for found, row in existing.items()
    )
    recorded = db.rows("rows", relation=manifest.path) if has_manifest else []
    if any(row["format_version"] > FORMAT_VERSION for row in recorded):
        raise ConfigError(f"The results in {file} were written by a newer riskset. Upgrade it, or use another file.")
    signatures = {Object(row["schema_name"], row["name"]).key: row["signature"] for row in recorded}
    ours = [found for found, row in existing.items() if signatures.get(found.key) == row["signature"]]
    others = [found for found in existing if found not in ours]
    return Inventory(file, schema, ours, others, is_whole=len(ours) == len(recorded) > 0)
