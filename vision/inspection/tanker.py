"""Checks a picture of a road tanker's bottom-loading connections."""

import re
from pathlib import Path

from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.vision.detector import Detector
from cranepilot.vision.inspection.hookup import Judgement, Order, Rules, judge
from cranepilot.vision.inspection.ports import ARM, COMPARTMENT, LEAST_RIVAL_SCORE, LOOSE, PORT_LABELS, read_bay

_PLATE = re.compile(f"({ARM}|{COMPARTMENT})(0|[1-9][0-9]?)")


def check_labels(labels: set[str], source: Path) -> None:
    for label in sorted(labels - {*PORT_LABELS, LOOSE}):
        if not _PLATE.fullmatch(label):
            known = ", ".join([*PORT_LABELS, LOOSE, f"{ARM}N"])
            raise InputError(f"{source}: {label!r} is no part of a hook-up; use {known} or {COMPARTMENT}N")


class TankerChecker:
    def __init__(self, rules: Rules, models: Path | None = None, threads: int = 1) -> None:
        self.rules, self.detector = rules, Detector("tanker", models, threads)
        check_labels(set(self.detector.labels), self.detector.network.path)
        for arm in rules.arms:
            if f"{ARM}{arm}" not in self.detector.labels:
                raise InputError(f"the rules name arm {arm}, which the model cannot read; train one on {ARM}{arm}")

    def check(self, image: Image, order: Order | None = None) -> Judgement:
        return judge(read_bay(self.detector.find(image, LEAST_RIVAL_SCORE)), self.rules, order)
