"""Plays a Cleaner that warns owners, in nightly runs on a real API server and a clock that the test moves."""

import re
from datetime import timedelta

from cleaner.api.parsing import parse_cleaner
from cleaner.api.times import parse_time
from cleaner.forecast.cleaners import Question, forecast
from cleaner.installed import Lister
from cleaner.policy.trigger import Trigger
from cleaner.run.runner import Runner
from tests.support.build import by_name, manifest

DAY, HOUR = timedelta(days=1), timedelta(hours=1)
_LINE = re.compile(r"• \w+ (?:\S+/)?(\S+)(?: \[.*\])?(?:, [a-z ]+)? at (\S+Z)")


class Teams:
    """Night 0 is the first run. With notifiedFor: 2d, what its message announces goes in night 3."""

    def __init__(self, world, service, start_service):
        self.world, self.service, self.broken = world, service, start_service()
        self.broken.usual = (404, "", {})
        self.first = (world.now + 2 * DAY).replace(hour=3, minute=0, second=0)
        self.night, self.outcome = -1, None
        self.secret("hook", WEBHOOK_URL=f"{service.url}/shared")

    def at(self, night):
        return self.first + night * DAY

    def secret(self, name, **values):
        return self.world.create(manifest("Secret", name, stringData=values))

    def channel(self, owner, *, works=True):
        url = f"{(self.service if works else self.broken).url}/{owner}"
        if self.world.get(secret := manifest("Secret", f"hook-{owner}", namespace=self.world.name)):
            self.world.remove(secret)
        self.secret(f"hook-{owner}", WEBHOOK_URL=url)

    def notification(self, **more):
        ref = {"namespace": self.world.name, "name": "hook"}
        return {
            "name": "teams",
            "type": "Webhook",
            "notificationRef": ref,
            "perOwner": {"secretName": "hook-{owner}"},
        } | more

    def cleaner(self, *selectors, conditions=None, **spec):
        usual = {"schedule": "0 3 * * *", "ownerKeys": ["team"], "notifications": [self.notification()]}
        conditions = {"notifiedFor": "2d"} | (conditions or {})
        self.manifest = self.world.cleaner(*selectors, resourceDeleteConditions=conditions, **usual | spec)

    def edit(self, **spec):
        self.world.patch(self.manifest, {"spec": spec})

    def run(self, *, cluster=None, **more):
        """The next night's run. Returns the stored entries by name."""
        self.night += 1
        self.world.now, more = self.at(self.night), {"clock": lambda: self.world.now} | more
        self.outcome = Runner(cluster or self.world.cluster, **more).run(self.world.key, Trigger(self.world.now))
        return by_name(self.world.report())

    def run_until(self, night):
        """By name, the night in which each object was acted on."""
        acted = {}
        while self.night < night:
            acted |= {name: self.night for name, one in self.run().items() if one.state in ("Deleted", "Transformed")}
        return acted

    def heard(self, channel):
        return [request.json for request in self.service.requests if request.path == f"/{channel}"]

    def told(self, channel):
        """By name, the night that each message gave."""
        dates = {}
        for name, date in (pair for message in self.heard(channel) for pair in _LINE.findall(message["text"])):
            dates.setdefault(name, []).append((parse_time(date) - self.first) / DAY)
        return dates

    def fates(self, **question):
        """What `cleaner forecast` says an hour after the last run, by name."""
        world = self.world
        listed = Lister(world.cluster, None).listed(parse_cleaner(world.get(self.manifest)))
        question = Question(self.at(self.night) + HOUR, real_time=False, **question)
        played = forecast(world.cluster, [listed], lambda _: world.report(), question)
        return {fate.resource.name: fate for fate in played.going.values()}
