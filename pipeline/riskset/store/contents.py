"""What a run publishes, and the commented tables and views that it becomes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from riskset.engine.columns import Columns, selectable
from riskset.engine.database import Database
from riskset.engine.templates import render
from riskset.store.catalogue import PER_MODEL, Entry, catalogue
from riskset.store.covariances import TRIANGLES, Covariance, as_triangles
from riskset.store.ownership import HISTORIES, MANIFEST, Object, store_of

MOST_SESSIONS = 4


@dataclass
class Contents:
    """Names are those of `sql/tables.yaml`, and in `stored` those of `sql/store.yaml`."""

    first_model: str
    tables: dict[str, Columns] = field(default_factory=dict)  # With a `model` column if they are kept per model.
    relations: dict[str, str] = field(default_factory=dict)  # SELECTs to copy.
    stored: dict[str, str | Columns] = field(default_factory=dict)  # What goes into the private schema.
    spell_files: Sequence[Path] = ()  # Instead of the stored histories.
    stored_views: dict[str, str] = field(default_factory=dict)
    covariances: Mapping[str, Covariance] = field(default_factory=dict)
    views: dict[str, str] = field(default_factory=dict)  # SELECTs on the private schema, in order of creation.
    comments: Mapping[str, str] = field(default_factory=dict)  # For columns that the catalogue cannot know.


@dataclass(frozen=True)
class Definition:
    object: Object
    entry: Entry
    source: str | Columns | None  # unless it is there already

    def create(self, db: Database, comments: Mapping[str, str]) -> None:
        if (source := self.source) is not None:
            with nullcontext(source) if isinstance(source, str) else selectable(db, source, self.entry.types) as select:
                db.run("5_publish/create", object=self.object, select=select)
        names = self.entry.types if isinstance(source, Mapping) else db.columns(self.object.path)
        known = {**comments, **self.entry.comments}
        columns = {name: known.get(name, "A value of the study's own data or config.") for name in names}
        db.run("5_publish/comments", object=self.object, about=self.entry.about, columns=columns)


def create_in_turn(db: Database, wanted: Iterable[Definition], comments: Mapping[str, str]) -> None:
    for definition in wanted:
        definition.create(db, comments)


def create_at_once(db: Database, wanted: Sequence[Definition], comments: Mapping[str, str]) -> None:
    """On several connections, and so not in one transaction. DuckDB comments one column at a time, on one thread."""

    def create(definitions: Iterable[Definition]) -> None:
        with db.session() as own, own.transaction():
            create_in_turn(own, definitions, comments)

    tables, views = ([own for own in wanted if own.object.kind == kind] for kind in ("TABLE", "VIEW"))
    # A public view reads only private objects, and a private one those before it.
    private, public = ([own for own in views if own.object.is_private == which] for which in (True, False))
    sessions = min(db.budget.threads, MOST_SESSIONS)
    with ThreadPoolExecutor(sessions) as pool:
        for stage, count in (tables, sessions), (private, 1), (public, sessions):
            list(pool.map(create, [iter(stage)] * count))


def definitions(contents: Contents, schema: str, spell_files: Sequence[Path]) -> Iterator[Definition]:
    """Each after those that it reads."""
    store, private, public = store_of(schema), catalogue("store"), catalogue()
    triangles = Object(store, TRIANGLES)
    yield Definition(Object(store, MANIFEST), private[MANIFEST], {})
    yield Definition(Object(schema, "runs"), public["runs"], {})
    yield Definition(triangles, private[TRIANGLES], as_triangles(contents.covariances))
    for name, select in contents.stored.items():
        yield Definition(Object(store, name), private[name], select)
    if spell_files:
        select = render("5_publish/spell_files", files=spell_files)
        yield Definition(Object(store, HISTORIES, "VIEW"), private[HISTORIES], select)
    for name, select in contents.stored_views.items():
        yield Definition(Object(store, name, "VIEW"), private[name], select)

    covariance = render("5_publish/covariance", triangles=triangles.local_path)
    relations = {
        name: render("5_publish/typed", relation=f"({select})", types=public[name].types)
        for name, select in contents.relations.items()
    }
    tables = {PER_MODEL + name if public[name].per_model else name: table for name, table in contents.tables.items()}
    views = {PER_MODEL + "covariance": covariance, **contents.views}
    by_kind: dict[str, Mapping[str, str | Columns]] = {"TABLE": tables | relations, "VIEW": views}
    for kind, sources in by_kind.items():
        for name, source in sources.items():
            if not name.startswith(PER_MODEL):
                yield Definition(Object(schema, name, kind), public[name], source)
                continue
            stored, first = Object(store, name, kind), name.removeprefix(PER_MODEL)
            yield Definition(stored, public[name], source)
            select = render("rows", relation=stored.local_path)
            yield Definition(Object(schema, name, "VIEW"), public[name], select)
            if first not in views:
                select = render("5_publish/first_model", relation=stored.local_path, model=contents.first_model)
                yield Definition(Object(schema, first, "VIEW"), public[first], select)
