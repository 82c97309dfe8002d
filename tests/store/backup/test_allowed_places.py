"""Tests the forms of `--allow-backup-place`."""

import pytest

from cleaner.store.backup.allowed_places import AllowedPlaces


@pytest.mark.parametrize(
    ("prefix", "address", "listed"),
    [
        ("s3://bucket", "s3://bucket/a/b/", True),
        ("s3://bucket/team/", "s3://bucket/team", True),
        ("s3://bucket", "s3://bucket-evil", False),
        ("s3://bucket", "s3://bucket.evil/bucket", False),
        ("s3://bucket/team", "s3://bucket", False),
        ("s3://bucket/team", "s3://bucket/teams", False),
        ("s3://bucket/team", "s3://bucket/team/../other", False),
        ("s3://bucket/team", "s3://bucket/team/%2e%2e/other", False),
        ("s3://bucket/team", "s3://bucket/team/..%2fother", False),
        ("/", "s3://bucket", False),
        ("/backups", "/backups//a/./b", True),
        ("/backups", "/backups/a/../b", False),
        ("/backups", "backups", False),
    ],
)
def test_places_are_compared_by_whole_segments(prefix, address, listed):
    assert AllowedPlaces.parse([prefix]).lists(address) == listed


def test_allowed_folder_may_itself_be_a_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "volume")
    assert AllowedPlaces.parse([f"{tmp_path}/link"]).lists(f"{tmp_path}/link/team")


@pytest.mark.parametrize("prefix", ["", "backups", "/a/../b", "/a/*", "s3://", "s3:///a", "gs://bucket"])
def test_prefix_that_is_no_place_is_refused(prefix):
    with pytest.raises(ValueError, match="absolute folder"):
        AllowedPlaces.parse([prefix])
