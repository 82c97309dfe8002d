"""Only the object that is too deep is flattened, and all else is read as orjson reads it."""

import orjson
import pytest

from cleaner.api.objects import MAX_NESTING, flattened, nested_deeper
from cleaner.kube.decoding import decode

PLAIN = '{"metadata":{"name":"plain"},"spec":[1,-9223372036854775808,1.5,1e300,100000000000000000000,null,true,"é\\n"]}'


def deep(levels):
    """An object of that many levels, itself included."""
    return '{"metadata":{"name":"deep"},"spec":' + '{"a":' * (levels - 2) + '["needed",7]' + "}" * (levels - 1)


def page(*items):
    return f'{{"metadata":{{}},"items":[{",".join(items)}]}}'.encode()


def test_object_at_the_limit_is_read_as_it_is():
    assert decode(deep(MAX_NESTING).encode()) == orjson.loads(deep(MAX_NESTING))
    assert decode(page(deep(MAX_NESTING), deep(2000)), above=2)["items"][0] == orjson.loads(deep(MAX_NESTING))


@pytest.mark.parametrize("levels", [MAX_NESTING + 1, 300, 1100, 9000])
def test_deeper_object_is_marked_and_keeps_its_strings(levels):
    plain, found = decode(page(PLAIN, deep(levels)), above=2)["items"]
    assert orjson.dumps(plain) == orjson.dumps(orjson.loads(PLAIN))
    assert found == decode(deep(levels).encode())
    assert flattened(found) == ["body"] and b'"needed"' in orjson.dumps(found)
    assert nested_deeper(found, MAX_NESTING) and not nested_deeper(found, MAX_NESTING + 1)


@pytest.mark.parametrize("data", [b"", b"<html>", page(deep(2000))[:-1], page(PLAIN) + b"{}", b'{"hunter2'])
def test_what_is_not_json_is_refused_without_being_quoted(data):
    with pytest.raises(ValueError, match=r"^not JSON$"):
        decode(data)
