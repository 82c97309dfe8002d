"""An object that a selector leaves out on purpose does not go with an owner that the same rule matches."""

from cleaner.api.names import UNUSED
from tests.support.build import manifest


def test_the_newest_does_not_go_with_an_older_one_that_owns_it(scene, world):
    world.config_map("a")
    scene.wanted(world.config_map("c", owners=[scene.wanted(world.config_map("b"))]))
    world.cleaner(world.selector(keepNewest={"count": 1}))
    scene.run()
    assert {name: entry.state for name, entry in scene.entries().items()} == {"a": "Deleted"}


def test_an_unused_object_that_owns_another_is_kept_until_a_person_has_checked(scene, world):
    anchor = world.config_map("anchor")
    world.create(manifest("Secret", "password", owners=[anchor]))
    world.cleaner(world.selector(unused=True))
    scene.run()
    entry = scene.entries()["anchor"]
    assert (entry.code, f"it owns Secret {world.name}/password" in entry.reason) == ("Dependent", True)
    world.annotate(anchor, {UNUSED: "true"})
    scene.run()
    assert not world.exists(anchor)
