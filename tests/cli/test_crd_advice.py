import re

import pytest

from cleaner.api.catalog import NO_CRDS, NO_NAMESPACED_CRDS
from tests.support.build import cli


@pytest.mark.parametrize("message", [NO_CRDS, NO_NAMESPACED_CRDS], ids=["Cleaner", "NamespacedCleaner"])
def test_the_advised_command_prints_the_crd_that_is_missing(message):
    kind, arguments = re.search(r"no (\w+) CRD; install it with: cleaner (.*?) \|", message).groups()
    assert f"kind: {kind}\n" in cli(*arguments.split()).stdout
