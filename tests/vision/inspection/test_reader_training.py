"""The reader's two networks, through the one training loop."""

from dataclasses import replace

import pytest

from cranepilot.sim.synth.numbers import write_numbers
from cranepilot.vision.labels.folder import read_labelled
from cranepilot.vision.presets import PRESETS, ReaderPreset
from cranepilot.vision.runtime import Network

training = pytest.importorskip("cranepilot.vision.training.train")


@pytest.mark.parametrize(("job", "steps"), [("spotter", 70), ("characters", 70)])
def test_learns_two_numbers_and_keeps_only_the_real_owner(tmp_path, job, steps):
    list(write_numbers(tmp_path, 2, 0, [], jobs=1))
    invented, real = read_labelled(tmp_path, job="number")
    marking = replace(real.shapes[0].marking, invented=False)
    real = replace(real, shapes=(replace(real.shapes[0], marking=marking),))
    shares = []

    def report(_, remark):
        shares.append(float(remark.removeprefix("right ").removesuffix("%")))

    run = training.Run(PRESETS["tiny"][job], steps, None, threads=1)
    training.train(run, [[invented], [real]], tmp_path / "model.onnx", report)
    assert shares[-1] > shares[0] + 15
    owners = Network(tmp_path / "model.onnx", ReaderPreset, 1, job).preset.owners
    assert owners == ((marking.number[:4],) if job == "characters" else ())
