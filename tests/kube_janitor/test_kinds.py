"""Checks the field lists that ship with the importer against a real API server."""

from importlib.resources import files

from cleaner.kube_janitor.kinds import ANY_KIND, outline


def test_shipped_fields_are_those_of_the_real_api_server(plane, tmp_path):
    fresh = tmp_path / "fields.txt"
    fresh.write_text("".join(f"{line}\n" for line in outline(plane.cluster)))
    shipped = files("cleaner.kube_janitor").joinpath("fields.txt")
    assert shipped.read_text() == fresh.read_text(), f"copy {fresh} to {shipped}"


def test_metadata_has_the_fields_of_the_real_api_server(plane):
    real = plane.cluster.schema(plane.cluster.kind("", "ConfigMap")).field("metadata")
    assert sorted(ANY_KIND.field("metadata").fields) == sorted(real.fields)
