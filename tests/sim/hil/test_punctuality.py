import pytest

from cranepilot.sim.hil.feeds import Progress
from cranepilot.sim.hil.punctuality import Punctuality


@pytest.mark.parametrize(
    ("lag_s", "skipped", "words"),
    [
        (0.01, [], ""),
        (0.01, [20], ""),
        (0.3, [], "the yard fell 300 ms behind"),
        (0.0, [20, 21, 22], "pictures stalled for 200 ms"),
        (0.0, range(1, 100, 4), "of the frames were missed"),
    ],
)
def test_it_names_what_fell_behind(lag_s, skipped, words):
    punctuality = Punctuality(100.0, 0.04)
    for index in range(100):
        due_s = 100 + 0.05 * index
        if index not in skipped:
            punctuality.note_frames(Progress(due_s, due_s + 0.04, True))
        punctuality.note_step(due_s, due_s + lag_s)
    assert words in punctuality.complaint
    assert bool(words) == bool(punctuality.complaint)
