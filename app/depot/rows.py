"""Verdicts and replies as JSON rows, and as text for a person."""

from collections.abc import Sequence
from dataclasses import asdict

from cranepilot.app.depot.depot_time import time_text
from cranepilot.app.depot.findings import connections_of, labels_of
from cranepilot.app.depot.messages import Connection, Doubt, Outcome, Reply
from cranepilot.vision.inspection.hookup import Judgement, Reason

Row = dict[str, object]

_REASONS: dict[int, str] = {reason: reason.name.lower() for codes in (Reason, Doubt) for reason in codes}


def reason_name(code: int) -> str:
    """A newer service may know more reasons."""
    return _REASONS.get(code, str(code))


def judgement_row(judgement: Judgement) -> Row:
    return {
        "verdict": judgement.verdict,
        "reason": reason_name(judgement.reason),
        "text": judgement.text,
        "connections": [asdict(each) for each in connections_of(judgement)],
        "labels": [asdict(each) for each in labels_of(judgement)],
    }


def judgement_text(judgement: Judgement) -> str:
    return _verdict_text(judgement.verdict, judgement.text, connections_of(judgement))


def reply_row(reply: Reply) -> Row:
    row: Row = {
        "request": reply.kind.name.lower(),
        "outcome": reply.outcome.name.lower(),
        "state": reply.state.name.lower(),
        "load": reply.load or None,
        "time": time_text(reply.time_ms),
        "trouble": [str(flag.name).lower() for flag in reply.trouble],
        "text": reply.text,
    }
    if reply.counts:
        row["counts"] = asdict(reply.counts)
    if result := reply.result:
        row |= asdict(result) | {"reason": reason_name(result.reason), "image": result.image or None}
        del row["frame_time_ms"]
        row["frame_time"] = time_text(result.frame_time_ms) if result.frame_time_ms else None
    return row


def reply_text(reply: Reply) -> str:
    if result := reply.result:
        text = _verdict_text(result.verdict, reply.text, result.connections)
        return f"{text}\n  image: {result.image}" if result.image else text
    if reply.counts:
        counts = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in asdict(reply.counts).items())
        state = reply.state.name.capitalize() + (f" on load {reply.load}" if reply.load else "")
        return "\n".join(filter(None, [f"{state} at {time_text(reply.time_ms)}", reply.text, counts]))
    return reply.text if reply.outcome is Outcome.DONE else f"Refused. {reply.text}"


def _verdict_text(verdict: str, text: str, connections: Sequence[Connection]) -> str:
    lines = [f"{verdict}. {text}"]
    for each in connections:
        arm = "an unread arm" if each.arm is None else f"arm {each.arm}"
        place = f"a {each.port} port" if each.compartment is None else f"compartment {each.compartment}"
        lines.append(f"  {arm} on {place}{'' if each.sure else ', perhaps'}")
    return "\n".join(lines)
