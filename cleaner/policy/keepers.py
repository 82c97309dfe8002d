"""Recognises a keeper: the ConfigMap on which someone who may not change a Namespace puts that Namespace's marker.

A keeper stops the Namespace from being deleted. Unlike a marker on the Namespace, it does not keep the objects in it
from a Cleaner that matches them, and it does not stop a Transform.
"""

from cleaner.api.names import KEEPS_NAMESPACE
from cleaner.api.objects import Obj
from cleaner.api.selectors import Requirement

KEEPER_NAME = "cleaner-keep"  # If somebody's own ConfigMap has this name, a number is added.
KEEPERS = (Requirement(KEEPS_NAMESPACE, "in", ("true",)),)


def is_keeper(metadata: Obj) -> bool:
    """It takes both the name and the label, since a keeper does not stop its Namespace from counting as empty."""
    return metadata["name"].startswith(KEEPER_NAME) and (metadata.get("labels") or {}).get(KEEPS_NAMESPACE) == "true"
