"""The model of the cameras' errors, and its fit."""

import numpy as np
import pytest

from cranepilot.sim.error_model import fitted_model
from cranepilot.sim.fitting import Look, Watched, fit, watch_move
from cranepilot.sim.modelled import ModelledPerception
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.scene import WEATHERS, Block
from cranepilot.sim.sensors import modelled_sensors
from cranepilot.sim.sight import TrueHole, hides
from cranepilot.vision.lockholes.sighting import Sighting


def test_the_fit_recovers_known_errors_and_drop_outs():
    rng, moves = np.random.default_rng(0), []
    for weather in WEATHERS:
        moves.append(Watched(None, weather, searches=[True, True, True, False]))
        for corner, size_px in enumerate((10, 25, 35, 50, 90)):
            drift, lost = rng.normal(size=2), False
            for time_s in np.arange(3000) / 10:
                drift = np.exp(-0.1) * drift + np.sqrt(1 - np.exp(-0.2)) * rng.normal(size=2)
                lost = rng.random() < (0.7 if lost else 0.05)
                centre_px = tuple(0.5 * 1.5 * (0.8 * drift + 0.6 * rng.normal(size=2)))
                seen = Sighting("one", corner, time_s, centre_px, (1.02 * size_px) ** 2, 0.5)
                moves[-1].looks["one", corner].append(Look(time_s, TrueHole((0, 0), size_px), None if lost else seen))
    model = fit(moves)
    band = model.band("rain", 35)
    assert (band.sigma_px, band.centre_rms, band.size_bias) == pytest.approx((0.5, 1.5, 0.02), rel=0.1)
    assert (band.lose_share, band.regain_share) == pytest.approx((0.05, 0.3), rel=0.2)
    assert (model.drift_share, model.drift_s, model.search_miss_share) == pytest.approx((0.64, 1, 0.25), rel=0.2)


def test_the_shipped_model_still_describes_a_camera_run():
    looks = [look for looks in watch_move("pick", 3, "overcast", 7).looks.values() for look in looks if look.sighting]
    bands = [fitted_model().band("overcast", look.truth.size_px) for look in looks]
    errors_px = np.array([np.subtract(look.sighting.centre_px, look.truth.centre_px) for look in looks])
    assert len(looks) > 150
    assert 0.4 < np.sqrt(np.mean((errors_px.T / [band.sigma_px * band.centre_rms for band in bands]) ** 2)) < 2


def test_modelled_holes_drop_out_as_often_as_the_model_says(monkeypatch):
    model = fitted_model()
    patchy = [band.model_copy(update={"lose_share": 0.3, "regain_share": 0.7}) for band in model.bands["sun"]]
    monkeypatch.setattr(
        "cranepilot.sim.sensors.fitted_model", lambda: model.model_copy(update={"bands": {"sun": patchy}})
    )
    sighting, answers = ModelledPerception._sighting, []
    monkeypatch.setattr(ModelledPerception, "_sighting", lambda *given: answers.append(sighting(*given)) or answers[-1])
    run_move(Scenario(weather="sun", time_limit_s=5), 1, modelled_sensors)
    assert answers.count(None) / len(answers) == pytest.approx(0.3, abs=0.08)


@pytest.mark.parametrize(
    ("eye_m", "point_m", "hidden"),
    [
        ((0, 0, 3), (0, 0, -3), True),
        ((0, 0, 3), (0, 0, 1.1), False),
        ((3, 0, 3), (0, 0, -4), False),
        ((0, 0, 0), (0, 0, 3), False),
    ],
)
def test_a_block_hides_only_what_lies_beyond_it(eye_m, point_m, hidden):
    assert hides(Block((0, 0, 0), (1, 1, 1)), eye_m, point_m) == hidden
