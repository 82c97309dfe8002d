"""Words the refusal for someone who asks about a namespace, and may read neither it nor the cluster's Cleaners."""

from collections.abc import Iterator
from contextlib import contextmanager

from cleaner.kube.errors import ApiError


def no_rights_in(namespace: str, refusal: ApiError) -> ApiError:
    words = (
        f"you cannot read the NamespacedReports in the namespace {namespace}. Check its name, or ask an admin for "
        "the view role there"
    )
    return ApiError(refusal.code, words, refusal.status)


@contextmanager
def naming_the_namespace(refusal: ApiError, namespace: str | None) -> Iterator[None]:
    """`refusal` is the answer to a list of the Cleaners, which is not what a team needs rights for."""
    try:
        yield
    except ApiError as error:
        if error is refusal and error.code == 403 and namespace:
            raise no_rights_in(namespace, refusal) from None
        raise
