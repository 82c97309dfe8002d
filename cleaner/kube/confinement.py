"""Keeps the requests of a NamespacedCleaner inside its namespace, and the rest of the cluster out of its errors.

The check is on the path of each request as it is sent. So it holds whatever the ServiceAccount is bound to, and
whichever code makes the request.
"""

import re

from cleaner.api.viewable import viewable_resources
from cleaner.kube.errors import ApiError
from cleaner.kube.withholding import withheld

# `status` and `finalize` are subresources of the Namespace itself.
_NAMESPACED = re.compile(
    r"/(?:api|apis/(?P<group>[^/]+))/[^/]+/namespaces/(?P<namespace>[^/]+)/(?!status$|finalize$)(?P<plural>[^/]+)"
    r"(?:/[^/]+){0,2}"
)
# They store nothing, and tell the caller only about itself.
_ABOUT_ITSELF = re.compile(r"/apis/(authentication|authorization)\.k8s\.io/v1/selfsubject[a-z]+")
_USER = re.compile(r'User "([^"]*)"')


def check_path(path: str, namespace: str) -> None:
    found = _NAMESPACED.fullmatch(path)
    if not (found and found["namespace"] == namespace) and not _ABOUT_ITSELF.fullmatch(path):
        raise ApiError(403, f"a NamespacedCleaner reaches nothing outside its namespace, {namespace}")


def as_shown_in(namespace: str, error: ApiError, path: str, account: str | None) -> ApiError:
    """The error for a status or a NamespacedReport there. `account` is the user that the request impersonated."""
    if error.code == 0:
        return error
    found = _NAMESPACED.fullmatch(path)
    if not (found and found["namespace"] == namespace):
        message = f"the API server refused the operator with {error.code}"
    else:
        resource = found["group"] or "", found["plural"]
        if account and resource not in viewable_resources() and resource != ("", "secrets"):
            error = withheld(error, "an object that the view role does not read")
        message = _USER.sub(lambda user: user[0] if user[1] == account else "the operator", str(error))
    return ApiError(error.code, message, error.status, maybe_done=error.maybe_done)
