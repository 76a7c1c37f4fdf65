"""What one check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    check: str
    subject: str  # a camera's name, or empty
    verdict: Literal["pass", "fail", "unchecked"]
    text: str
    cure: str = ""


def judged(check: str, subject: str, text: str, cure: str = "") -> Finding:
    """It fails if it needs a cure."""
    return Finding(check, subject, "fail" if cure else "pass", text, cure)


def failed(check: str, subject: str, problem: str, usual_cure: str) -> Finding:
    """From one of the product's own messages, which give their cure after a semicolon if they know one."""
    text, _, cure = problem.partition("; ")
    return Finding(check, subject, "fail", text, cure or usual_cure)
