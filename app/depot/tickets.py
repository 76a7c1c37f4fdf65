"""Tickets put commands in order without trusting the network, the sender's counter or the sender's clock."""

import secrets

TICKET_S = 5.0
_PER_S = 1_000_000


class Tickets:
    """A ticket is the time of its reply, from an origin drawn at random, so that a restart voids all before it."""

    def __init__(self) -> None:
        self._origin = self._issued = self._used = 2**61 + secrets.randbits(61)

    def issue(self, now_s: float) -> int:
        self._issued = max(self._issued + 1, self._origin + round(now_s * _PER_S))
        return self._issued

    def use(self, ticket: int, now_s: float) -> bool:
        """Whether it was good. Using one spends every older one too."""
        if good := self._used < ticket <= self._issued and now_s - self.issued_s(ticket) <= TICKET_S:
            self._used = ticket
        return good

    def issued_s(self, ticket: int) -> float:
        return (ticket - self._origin) / _PER_S
