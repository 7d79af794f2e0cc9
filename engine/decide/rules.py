"""Changing this host's approval rules and pinned keys. Each change is an event."""

from ..core import events
from ..core.card_contents import Requirement
from ..core.errors import BadInput
from ..core.host_policy import HostPolicy, strictest
from ..log.runtime import Workbench
from ..run.expiry import catch_up


class Rules:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._host = bench.host.name

    def policy(self) -> HostPolicy:
        with self._bench.journal.read() as log:
            return log.policy()

    def require(self, subject: str, wanted: Requirement) -> None:
        """On top of any rule that the subject has."""
        both = strictest([wanted, self.policy().rules.get(subject, wanted)])
        if both == Requirement():
            hint = "Give --reviewers 2, --not-own, or both."
            raise BadInput("bad_argument", "Every card needs one approval already.", hint)
        self._record(events.RuleAdded(host=self._host, subject=subject, requires=both))

    def drop(self, subject: str) -> None:
        if subject not in self.policy().rules:
            raise BadInput("bad_argument", f"There is no rule for {subject}.", "See: sayso policy")
        self._record(events.RuleDropped(host=self._host, subject=subject))

    def trust(self, name: str, key: str) -> None:
        if (other := self.policy().trusted.get(key, name)) != name:
            raise BadInput("bad_argument", f"That key is pinned for {other}.", f"First: sayso policy distrust {other}")
        self._record(events.KeyPinned(host=self._host, name=name, key=key))

    def distrust(self, name_or_key: str) -> None:
        keys = {key: name for key, name in self.policy().trusted.items() if name_or_key in (key, name)}
        if not keys:
            raise BadInput("bad_argument", f"No key is pinned as {name_or_key}.", "See: sayso policy")
        self._record(*(events.KeyUnpinned(host=self._host, name=name, key=key) for key, name in keys.items()))

    def _record(self, *changes: events.Event) -> None:
        catch_up(self._bench)
        with self._bench.journal.write() as entry:
            for change in changes:
                entry.append(events.POLICY_STREAM, change)
