"""Withholds the words of a refusal that concerns a Secret.

A validation error, an admission policy or a webhook can quote a Secret's values in any spelling, and a run that lists
only metadata does not know them. So the words are dropped as the answer arrives, before any caller sees them. What is
kept is what the API server itself writes first: who refused, and the status code.
"""

import re
from typing import Any

from cleaner.api.objects import Obj
from cleaner.kube.errors import ApiError

_SECRETS = re.compile(r"/api/v1(/namespaces/[^/]+)?/secrets(/|$)")
# A read is refused with these before any Secret is loaded.
_BEFORE_READING = frozenset({400, 401, 403, 404, 410, 429})

_OBJECT = r'[a-z0-9.-]+(?: "[^"]+")?'
_NAME = r"[a-z0-9.-]+"
# Each is matched at the start of the message, where a policy or a webhook cannot write.
_SERVERS_OWN_WORDS = re.compile(
    "|".join(
        (
            rf'admission webhook "{_NAME}" denied the request(?: without explanation)?',
            rf'Internal error occurred: failed calling webhook "{_NAME}"',
            rf"(?:{_OBJECT} is forbidden: )?(?:ValidatingAdmissionPolicy|policy) '{_NAME}'"
            rf"(?: with binding '{_NAME}')? denied request",
            rf'{_OBJECT} is forbidden: User "[^"]+" cannot [a-z]+ resource "[^"]+" in API group "[^"]*"'
            rf'(?: in the namespace "{_NAME}"| at the cluster scope)?',
            rf"{_OBJECT} is forbidden: exceeded quota: {_NAME}",
            rf"{_OBJECT} is forbidden: unable to create new content in namespace {_NAME}"
            r" because it is being terminated",
            rf"{_OBJECT} (?:not found|already exists)",
            rf"Operation cannot be fulfilled on {_OBJECT}(?:: the object has been modified)?",
            r"Cannot evict pod as it would violate the pod's disruption budget\.",
            r"etcdserver: (?:request timed out|leader changed|request is too large)",
            r"Too many requests, please try again later\.",
            r"Unauthorized$",
        )
    )
)
# A webhook chooses the rest of the Status freely, and a path such as metadata.labels[KEY] can hold a value.
_REASONS = re.compile(
    "AlreadyExists|BadRequest|Conflict|Expired|Forbidden|Gone|InternalError|Invalid|NotFound|RequestEntityTooLarge"
    "|ServerTimeout|ServiceUnavailable|Timeout|TooManyRequests|Unauthorized|DisruptionBudget|NamespaceTerminating"
)
_FIELDS = re.compile(
    r"type|immutable|data|stringData|metadata(?:\.(?:name(?:space)?|labels|annotations|ownerReferences|finalizers))?"
)
_IMMUTABLE = re.compile(r"field is immutable(?= when `immutable` is set$|$)")


def may_quote_secret(method: str, path: str, code: int, affects_secret: bool) -> bool:
    if code == 0 or (method == "GET" and code in _BEFORE_READING):
        return False
    return affects_secret or bool(_SECRETS.match(path))


def withheld(error: ApiError, quoted: str = "a Secret") -> ApiError:
    """The same refusal, with nothing left in its message or its Status that could come from a Secret."""
    causes = list(map(_cause, error.causes))
    reason, message = _known(_REASONS, error.status.get("reason")), str(error)
    details = error.status.get("details")
    # The name is only ever compared, to tell a missing object from a missing API.
    name = details.get("name") if isinstance(details, dict) else None
    status = {"reason": reason, "details": {"name": name, "causes": causes}}
    if (own := _known(_SERVERS_OWN_WORDS, message)) != message:
        fields = ", ".join(dict.fromkeys(cause["field"] for cause in causes if cause["field"]))
        message = f"the API server refused with {error.code} {reason}".rstrip() + f" ({fields})" * bool(fields)
        message += f": {own}; the rest of its answer" if own else "; its answer"
        message += f" is not shown, since it may quote {quoted}"
    return ApiError(error.code, message, status, maybe_done=error.maybe_done)


def _cause(cause: Obj) -> Obj:
    immutable = _IMMUTABLE.search(str(cause.get("message")))
    known = {"reason": _known(_REASONS, cause.get("reason")), "field": _known(_FIELDS, cause.get("field"))}
    return known | {"message": immutable[0] if immutable else ""}


def _known(words: re.Pattern[str], text: Any) -> str:
    found = words.match(str(text))
    return found[0] if found else ""
