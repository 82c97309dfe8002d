"""Tests reading and writing YAML and JSON files."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from cleaner.api.documents import MAX_BYTES, parse_documents, read_documents, to_yaml
from cleaner.api.errors import BadInput

TEXT = "# café\n---\n---\na: 1\nb:\n  - é\n---\n# nothing\n---\nc: 2027-01-31\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **more):
        (tmp_path / "f.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_documents(tmp_path / "f.yaml", **more)

    return read


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le"])
def test_files_open_however_they_were_saved(read, encoding, newline):
    documents = read(TEXT.replace("\n", newline).encode(encoding))
    assert [document.value for document in documents] == [{"a": 1, "b": ["é"]}, {"c": "2027-01-31"}]
    assert documents[0].locate(("b", 0)).endswith("f.yaml:6")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("first", ["a: 1\n", ""])
def test_files_that_were_joined_open_with_their_byte_order_marks(read, encoding, first):
    documents = read(f"\ufeff{first}\ufeff---\nb: 2\n".encode(encoding))
    assert [document.value for document in documents] == [{"a": 1}] * bool(first) + [{"b": 2}]


@pytest.mark.parametrize("lines", [True, False])
def test_lists_are_opened(read, lines):
    text = json.dumps({"apiVersion": "v1", "kind": "PodList", "items": [{"a": 1}]}, indent="\t")
    assert [document.value for document in read(text, lines=lines)] == [{"apiVersion": "v1", "kind": "Pod", "a": 1}]


def test_scalars_are_read_as_kubectl_reads_them(read):
    assert read("a: 12:30\nb: =\n8080: x\non: yes\n")[0].value == {"a": "12:30", "b": "=", "8080": "x", "on": True}


def test_text_survives_a_round_trip(read):
    value = {"list": ["y", "1e3", "0o7", "true", "2027-01-31", "a\nb\n", " x\n", "", "12:30", "null", "é"]}
    assert read(to_yaml([value]))[0].value == value
    assert '"1e3"' in to_yaml([value])


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("ab01.e-~: #\n<", max_size=5)
KEYS = st.text("ab1 ", max_size=3)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3))


@settings(max_examples=100, derandomize=True)
@given(VALUES, st.booleans())
def test_what_pyyaml_writes_is_read_back_with_its_anchors(value, flow):
    whole = {"a": value, "again": value}
    text = yaml.safe_dump(whole, default_flow_style=flow)
    assert [document.value for document in parse_documents(text, "f", lines=False)] == [whole]


def test_merge_keys_and_tags_mean_what_they_do_to_pyyaml(read):
    text = """
    a: &a {x: 1, y: 1}
    b: &b {y: 2, z: 2}
    list: {<<: [*a, *b], z: 3}
    later: {x: 1, <<: *a}
    quoted: {"<<": *a}
    &key name: *key
    tags: [!!str 1, !!int "1", !!map {}, !!seq [], ! 1]
    """
    assert read(text)[0].value == yaml.safe_load(text)


def test_a_merge_that_kubectl_would_let_override_an_earlier_key_is_refused_in_a_file(read):
    text = "base: &base {namespace: prod}\nselector:\n  namespace: previews\n  <<: *base\n"
    with pytest.raises(BadInput, match=r"f.yaml:4 .* override namespace"):
        read(text)
    assert parse_documents(text, "patch")[0].value["selector"] == {"namespace": "previews"}


def test_binary_and_huge_numbers_are_read_as_kubectl_reads_them(read):
    value = read("a: !!binary aGk=\nb: 99999999999999999999\n")[0].value
    assert (value, type(value["b"])) == ({"a": "hi", "b": 1e20}, float)


@pytest.mark.parametrize("lines", [True, False])
def test_a_stream_of_json_objects_is_read(read, lines):
    values = [{"a": "\N{GRINNING FACE}"}, {"b": 2}]
    assert [document.value for document in read("\n".join(map(json.dumps, values)), lines=lines)] == values


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", r"f.yaml:3 .* a is given twice"),
        ("a:\n\tb: 1\n", r"f.yaml:2 .* not tabs"),
        ("```yaml\na: 1\n```\n", "```|fence"),
        ("a:\u00a01\nb: 2\n", "no-break space"),
        ("a: {{ .Values.x }}\n", "template"),
        ("a: !!python/object:os.system x\n", "cannot be read"),
        ("a: 1\nb: \x07\n", "f.yaml:2 has a control character"),
        (b"a: 1\nb: caf\xe9\n", "f.yaml:2 is not UTF-8"),
        ("[" * 200 + "]" * 200, "deeper than 100"),
        ("[" * 100_000, "nest"),
        (BOMB, "aliases expand"),
        ("a: *b\n", "names no anchor"),
        ("a: &a 1\n---\nb: *a\n", "f.yaml:3 .* names no anchor"),
        ("<<: 1\n", "takes a map"),
        ("a: !!bool maybe\n", "neither true nor false"),
        ("a: !!int ''\n", "not a number"),
        ("a: !!set {x}\n", "tag .* is not known"),
        ("a: !!map x\n", "cannot be read"),
        ("&a [*a]", "aliases expand"),
        (b"#" * (MAX_BYTES + 1), "larger than 8 MiB"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_cannot_be_read_says_where_and_why(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content)
