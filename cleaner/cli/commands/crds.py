from typing import Annotated

import typer


def command(
    namespaced_cleaners: Annotated[
        bool, typer.Option("--namespaced-cleaners", help="Also print the CRD of NamespacedCleaner.")
    ] = False,
) -> None:
    """Print the CRDs, for kubectl apply -f -."""
    from cleaner.api.crds import crds
    from cleaner.api.documents import to_yaml

    wanted = [crd for crd in crds() if namespaced_cleaners or crd["spec"]["names"]["kind"] != "NamespacedCleaner"]
    print(to_yaml(wanted), end="")
