"""Loads a CleanerTest with its objects, and ties each expectation to the object that it names."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cleaner.api.catalog import RELEASE, SECRET, UnknownKind, split_target
from cleaner.api.documents import Document, read_documents
from cleaner.api.errors import BadInput, FieldPath, Problem, did_you_mean
from cleaner.api.objects import Kind, Obj, Ref, ref_of
from cleaner.api.times import parse_time
from cleaner.kube.manifests import MAX_BYTES, Manifests, objects_in
from cleaner.kube.source import objects
from cleaner.testing.model import CleanerTest, Expectation, parse_test


class Subject(NamedTuple):
    """One of the test's objects."""

    ref: Ref
    kind: Kind
    obj: Obj
    location: str  # The file and line of its manifest.


class Expected(NamedTuple):
    expectation: Expectation
    location: str
    goes_with: tuple[Ref, ...]  # The objects that goesWith can mean.


@dataclass(frozen=True)
class Case:
    """Keys are `Ref.key`."""

    test: CleanerTest
    cleaner_paths: list[Path]
    manifests: Manifests
    subjects: dict[str, Subject]
    expected: dict[str, Expected]

    @property
    def now(self) -> datetime:
        return parse_time(self.test.now).replace(microsecond=0)

    @property
    def until(self) -> datetime:
        return self.now + timedelta(days=self.test.days)


class _Mistake(Exception):
    """A field of an expectation, and what is wrong with it."""


def load_case(document: Document) -> Case:
    """Raises BadInput with a line for each problem."""
    test = parse_test(document.value)
    if isinstance(test, list):
        raise _refusal(document, test)
    cleaner_paths = [_path(document, ("cleaners", index), text) for index, text in enumerate(test.cleaners)]
    found = objects_in(_manifest_documents(document, test))
    if not found:
        raise _refusal(document, [Problem(("objects",), "holds no manifest; add the objects that the Cleaners judge")])
    manifests = Manifests.checked([obj for obj, _ in found], document.file, test.namespace)
    subjects = _subjects(manifests, found, test.namespace)
    return Case(test, cleaner_paths, manifests, subjects, _expected(document, test, manifests, subjects))


def _refusal(document: Document, problems: Iterable[Problem]) -> BadInput:
    return BadInput("\n".join(document.located(problems)))


def _path(document: Document, field: FieldPath, text: str) -> Path:
    path = Path(document.file).parent / text
    if not (path.is_file() or path.is_dir()):
        raise _refusal(document, [Problem(field, f"there is no {path}; give a path relative to the test file")])
    return path


def _manifest_documents(document: Document, test: CleanerTest) -> Iterator[Document]:
    for index, item in enumerate(test.objects):
        if isinstance(item, str):
            yield from read_documents(_path(document, ("objects", index), item), max_bytes=MAX_BYTES)
        else:
            yield from document.part(("objects", index))


def _subjects(manifests: Manifests, found: list[tuple[Obj, Document]], namespace: str) -> dict[str, Subject]:
    """Refuses two manifests of one object, or with one UID, since the second would hide the first."""
    subjects, places = dict[str, Subject](), dict[object, str]()
    for written, document in found:
        given, location = ref_of(written), document.locate()
        kind = manifests.kind(*given.group_kind)
        obj = manifests.get(kind, (given.namespace or namespace) if kind.namespaced else None, given.name)
        if obj is None:
            fix = f"give every {kind.kind} a namespace or none, or add its CRD"
            raise BadInput(f"{location} metadata.namespace: the scope of {kind} is not known; {fix}")
        ref = ref_of(obj)
        if ref.place in places:
            raise BadInput(f"{location} metadata.name: {ref} is also at {places[ref.place]}; remove or rename one")
        if twin := subjects.get(ref.key):
            raise BadInput(f"{location} metadata.uid: {twin.ref} has this UID too; give each its own, or none")
        subjects[ref.key], places[ref.place] = Subject(ref, kind, obj, location), location
    for release in (obj for obj in objects(manifests, RELEASE) if ref_of(obj).place not in places):
        ref = ref_of(release)
        record = f"sh.helm.release.v1.{ref.name}.v{release['status']['revision']}"
        location = places.get((*SECRET.group_kind, ref.namespace, record), found[0][1].locate())
        subjects[ref.key] = Subject(ref, RELEASE, release, location)
    return subjects


def _expected(
    document: Document, test: CleanerTest, manifests: Manifests, subjects: dict[str, Subject]
) -> dict[str, Expected]:
    expected, problems, refs = dict[str, Expected](), list[Problem](), [one.ref for one in subjects.values()]
    for index, one in enumerate(test.expect):
        try:
            ref = _in_namespace(_named("object", one.object, manifests, refs), one.namespace, test.namespace)
            along = _named("goesWith", one.goes_with, manifests, refs) if one.goes_with else []
            if first := expected.get(ref.key):
                raise _Mistake("object", f"{ref} is also expected at {first.location}; keep one")
        except _Mistake as mistake:
            field, message = mistake.args
            problems.append(Problem(("expect", index, field), message))
        else:
            near = [other for other in along if other.namespace == ref.namespace]
            expected[ref.key] = Expected(one, document.locate(("expect", index)), tuple(near or along))
    if problems:
        raise _refusal(document, problems)
    return expected


def _named(field: str, target: str, manifests: Manifests, refs: list[Ref]) -> list[Ref]:
    """The objects of that KIND/NAME, in any namespace."""
    word, name = split_target(target)
    try:
        kind = manifests.catalog().named(word)
    except UnknownKind:
        kinds = sorted({ref.kind.lower() for ref in refs})
        hint = did_you_mean(word, kinds) or f"; the kinds there are {', '.join(kinds)}"
        raise _Mistake(field, f"the manifests have no kind {word}{hint}") from None
    if found := [ref for ref in refs if ref.name == name and ref.group_kind == kind.group_kind]:
        return found
    # A custom kind can have the name of a built-in one.
    namesakes = (f"{word}.{ref.group_kind[0]}/{name}" for ref in refs if (ref.kind, ref.name) == (kind.kind, name))
    hint = did_you_mean(target, namesakes) or did_you_mean(name, (ref.name for ref in refs if ref.kind == kind.kind))
    raise _Mistake(field, f"the manifests have no {kind.kind} named {name}{hint or '; add it to objects'}")


def _in_namespace(refs: list[Ref], given: str | None, default: str) -> Ref:
    for ref in refs:
        if ref.namespace is None and given:
            raise _Mistake("namespace", f"a {ref.kind} has no namespace; remove it")
        if ref.namespace in (None, given or default):
            return ref
    homes = " or ".join(sorted(str(ref.namespace) for ref in refs))
    missing = f"{refs[0].kind} named {refs[0].name} in namespace {given or default}"
    raise _Mistake("namespace", f"the manifests have no {missing}; set namespace to {homes}")
