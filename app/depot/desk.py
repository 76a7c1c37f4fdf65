"""A datagram in, a datagram or nothing out. It does no I/O, and its memory is bounded."""

from collections import Counter, OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from cranepilot.app.depot.album import Album
from cranepilot.app.depot.bay import Bay
from cranepilot.app.depot.depot_time import PLAUSIBLE_MS, DepotTime, time_text
from cranepilot.app.depot.findings import connections_of, labels_of, order_of
from cranepilot.app.depot.load import Load, Standing
from cranepilot.app.depot.messages import Counts, Doubt, Kind, Outcome, Reply, Request, Result, Trouble
from cranepilot.app.depot.settings import BayFile
from cranepilot.app.depot.tickets import TICKET_S, Tickets
from cranepilot.app.depot.wire import Malformed, pack_reply, unpack_request
from cranepilot.core.errors import InputError
from cranepilot.hal.clock import Clock

REMEMBERED, REMEMBERED_S = 1024, 60.0


class _Answer(NamedTuple):
    datagram: bytes
    given_s: float
    standing: Standing | None
    load: Load | None


class Desk:
    def __init__(
        self, settings: BayFile, bay: Bay, album: Album, time: DepotTime, clock: Clock, say: Callable[[str, str], None]
    ) -> None:
        self._rules, self._peers = settings.rules, {str(peer) for peer in settings.listen.peers}
        self._bay, self._album, self._time, self._clock, self._say = bay, album, time, clock, say
        self._tickets, self._packets = Tickets(), Counter[str]()
        # Apart, so that no amount of polling makes it forget a command.
        self._questions, self._commands = (OrderedDict[tuple[str, bytes], _Answer]() for _ in range(2))

    @property
    def counts(self) -> Counts:
        album = self._album
        return Counts(**self._packets, frames=self._bay.frames, images_written=album.written, images_lost=album.lost)

    @property
    def problems(self) -> dict[Trouble, str]:
        problems = {}
        if fault := self._bay.fault:
            problems[Trouble.CAMERA if fault.doubt is Doubt.CAMERA else Trouble.DETECTOR] = fault.text
        if problem := self._album.problem:
            problems[Trouble.IMAGES] = problem
        return problems

    def answer(self, datagram: bytes, host: str) -> bytes | None:
        if host not in self._peers:
            self._packets["foreign"] += 1
            return None
        try:
            request = unpack_request(datagram)
        except Malformed:
            self._packets["malformed"] += 1
            return None
        self._packets["answered"] += 1
        standing = self._bay.standing(request.load) if request.kind is Kind.RESULT else None
        answers, key = self._commands if request.kind.is_command else self._questions, (host, datagram)
        now_s = self._clock.now_s()
        if (earlier := answers.get(key)) and now_s - earlier.given_s <= REMEMBERED_S:
            self._packets["repeated"] += 1
            if self._may_repeat(earlier, standing, now_s):
                return earlier.datagram
        reply = pack_reply(self._reply(request, standing, now_s))
        answers[key] = _Answer(reply, now_s, standing, self._bay.load)
        answers.move_to_end(key)
        if len(answers) > REMEMBERED:
            answers.popitem(last=False)
        return reply

    def _may_repeat(self, earlier: _Answer, now: Standing | None, now_s: float) -> bool:
        """What was seen of a truck ends with its load, and `correct` also with its own frame or its run."""
        then, load = earlier.standing, self._bay.load
        if not (then and now and then.seen):
            return True
        if then.spell.verdict == "correct":
            return now.spell == then.spell and now_s < then.until_s
        return load is not None and load is earlier.load and not load.has_ended

    def _reply(self, request: Request, standing: Standing | None, now_s: float) -> Reply:
        problems = self.problems
        if request.kind.is_command:
            outcome, text = self._obey(request, now_s)
        else:
            outcome, text = Outcome.DONE, standing.spell.text if standing else ". ".join(problems.values())
        return Reply(
            request.kind,
            request.id,
            self._tickets.issue(now_s),
            self._bay.load_number,
            self._time.time_ms(now_s),
            outcome,
            self._bay.state,
            Trouble(sum(problems) + (0 if self._time.is_synced else Trouble.UNSYNCED)),
            text,
            self.counts if request.kind is Kind.STATUS else None,
            self._result(standing, now_s) if standing else None,
        )

    def _obey(self, request: Request, now_s: float) -> tuple[Outcome, str]:
        if not self._tickets.use(request.ticket, now_s):
            return Outcome.OLD_TICKET, f"The ticket is spent, over {TICKET_S:g} s old or not ours; use this reply's"
        outcome, text = self._carry_out(request)
        self._say(request.kind.name.lower() if outcome is Outcome.DONE else "refused", text)
        return outcome, text

    def _carry_out(self, request: Request) -> tuple[Outcome, str]:
        bay = self._bay
        if request.kind is Kind.SYNC:
            if request.time_ms not in PLAUSIBLE_MS:
                return Outcome.BAD_TIME, "The time is not in the years 2000 to 2199; give milliseconds since 1970"
            self._time.sync(request.time_ms, self._tickets.issued_s(request.ticket))
            return Outcome.DONE, f"Synced to {time_text(request.time_ms)}"
        if request.kind is Kind.START:
            return self._start(request)
        if not bay.load or request.load != bay.load.number:
            return Outcome.OTHER_LOAD, f"The bay is not on load {request.load}"
        act, word = {
            Kind.PAUSE: (bay.pause, "paused"),
            Kind.RESUME: (bay.resume, "resumed"),
            Kind.STOP: (bay.stop, "stopped"),
        }[request.kind]
        act()
        return Outcome.DONE, f"Load {request.load} {word}"

    def _start(self, request: Request) -> tuple[Outcome, str]:
        # Even if it is refused: a verdict by the old order must not pass for one by the new.
        self._bay.stop()
        try:
            if not request.load:
                raise InputError("load 0 stands for no load; number loads from 1")
            order = order_of(request.order, request.compartments, self._rules)
        except InputError as error:
            return Outcome.BAD_ORDER, f"Load {request.load} not started: {error}"
        self._bay.start(request.load, order)
        wanted = ", ".join(f"arm {arm} on compartment {number}" for arm, number in request.order or ())
        return Outcome.DONE, f"Load {request.load} started: {wanted or 'no order, so compartments are not checked'}"

    def _result(self, standing: Standing, now_s: float) -> Result:
        spell, seen = standing.spell, standing.seen
        if not seen:
            return Result(spell.verdict, spell.reason)
        return Result(
            spell.verdict,
            spell.reason,
            int(1000 * max(0, standing.until_s - now_s)),
            standing.frames,
            self._time.time_ms(seen.time_s),
            connections_of(seen.judgement),
            labels_of(seen.judgement),
            self._album.name_of(self._bay.load, spell),
        )
