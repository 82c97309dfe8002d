"""The words in a ConfigMap that is not waste are names."""

from itertools import permutations

import pytest

from cleaner.api.names import KEEP, UNUSED
from tests.selection.unused.judging import USED, WASTE, entries, judged
from tests.selection.unused.objects import (
    HERE,
    THERE,
    account,
    claim,
    config_map,
    controller,
    idle,
    make,
    pod,
    reads,
    rule,
    secret,
    service,
    storage_class,
)

USER = pod("web", **reads("settings"))


def saying(text, name="settings", **more):
    return config_map(name, data={"config.yaml": f"a:\n  b: {text}\n"}, **more)


@pytest.mark.parametrize(
    "obj", [secret("x-1"), config_map("x-1"), account("x-1"), claim("x-1"), service("x-1"), storage_class("x-1")]
)
def test_a_word_counts_only_while_its_config_map_is_in_use(obj):
    assert judged(obj, saying("x-1"), USER) == USED
    assert judged(obj, saying("x-1")) == judged(obj, saying("x-10"), USER) == WASTE


def test_a_word_reaches_another_namespace_only_if_that_is_mentioned():
    far = secret("tls", namespace=THERE)
    assert judged(far, saying("tls"), USER) == WASTE
    assert judged(far, saying(f"{THERE}/tls"), USER) == USED
    assert judged(make("Namespace", THERE), saying(THERE), USER) == USED


def test_a_chain_is_followed_in_any_order_and_a_cycle_keeps_nothing():
    chain = saying("second"), saying("third", "second"), saying("tls second", "third")
    assert {judged(secret("tls"), *order, USER) for order in permutations(chain)} == {USED}
    assert {entry.resource.name for entry in entries("ConfigMap", chain[1:])} == {"second", "third"}


def test_a_config_map_that_is_kept_or_in_doubt_keeps_what_it_names():
    reader = controller(rule("get", "configmaps"))
    assert judged(secret("tls"), saying("tls"), *reader) == USED
    assert judged(secret("tls"), saying("tls", annotations={KEEP: "true"})) == USED
    assert judged(secret("tls"), saying("tls", annotations={UNUSED: "true"}), *reader) == WASTE


def test_an_idle_workload_is_not_kept_by_its_own_settings():
    assert judged(idle("web", pod=reads("settings")), saying(f"web.{HERE}.svc")) == WASTE


def test_the_clusters_certificate_names_nothing():
    assert judged(config_map("c"), config_map("kube-root-ca.crt", data={"ca.crt": "MIIB+c/0x"})) == WASTE
