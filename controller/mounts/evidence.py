"""What one approach says of the rig: whether a camera has moved, and whether its frames are stamped rightly."""

import math
from dataclasses import dataclass

import numpy as np

from cranepilot.controller.mounts.fit import Doubt, MountFit
from cranepilot.controller.mounts.log import Log
from cranepilot.controller.settings import PilotSettings
from cranepilot.core.arrays import Floats
from cranepilot.vision.rig import Rig

_OPEN = Doubt(0.015, math.radians(1), 0.2)
# However well a rig was calibrated, a spreader flexes by this much in service.
_SOUND_M, _SOUND_RAD = 0.001, math.radians(0.05)
_MOST_NOISE = 3.0


@dataclass(frozen=True)
class Evidence:
    """Each by camera. Odds are the logs of those against a sound rig."""

    turned_odds: dict[str, float]
    shifted_odds: dict[str, float]  # a bent corner casting looks the same
    late_s: dict[str, tuple[float, float]]  # with its sigma


def weigh(rig: Rig, log: Log, settings: PilotSettings, driven: bool) -> Evidence | None:
    """None if no mounts at all explain the sightings, as when they are of several containers."""
    fit = MountFit(rig, log, settings.crane, driven)
    if not fit.solve(_OPEN) or fit.noise > _MOST_NOISE:
        return None
    # Take the open prior out again, so that each supposition can put in its own.
    found, information = np.append(fit.state[fit.mounts], fit.state[fit.delays]), np.linalg.inv(fit.covariance)
    pull, late_sigmas_s = information @ found, np.full(len(rig), _OPEN.delay_s)
    opened = np.repeat([_OPEN.position_m, _OPEN.rotation_rad], 3)
    information -= np.diag(np.append(np.tile(opened, len(rig)), late_sigmas_s) ** -2)
    sigmas = [(max(each.position_sigma_m, _SOUND_M), max(each.rotation_sigma_rad, _SOUND_RAD)) for each in rig.values()]
    sound = np.repeat(sigmas, 3, axis=1)

    def suppose(camera: int, freed: int) -> tuple[float, Floats, Floats]:
        """That many of its mount's six errors are open. Returns the log evidence, the errors and their sigmas."""
        prior = sound.copy()
        prior[camera, :freed] = np.maximum(opened, prior[camera])[:freed]
        scales = np.append(prior, late_sigmas_s)
        spread = np.linalg.inv(information * np.outer(scales, scales) + np.eye(len(scales)))
        errors = scales * (spread @ (scales * pull))
        return float(pull @ errors + np.linalg.slogdet(spread)[1]) / 2, errors, scales * np.sqrt(spread.diagonal())

    seen = {name: index for index, name in enumerate(rig) if index in fit.cameras}
    turned, shifted = ({name: suppose(index, freed) for name, index in seen.items()} for freed in (6, 3))
    still = suppose(0, 0)
    _, errors, sigmas_s = max([still, *turned.values(), *shifted.values()], key=lambda supposed: supposed[0])
    if not driven:  # the cameras can then be set only against each other
        errors[sound.size :] -= np.median(errors[sound.size :][list(seen.values())])
    return Evidence(
        {name: turned[name][0] - still[0] for name in seen},
        {name: shifted[name][0] - still[0] for name in seen},
        {
            name: (float(errors[sound.size + index]), float(sigmas_s[sound.size + index]))
            for name, index in seen.items()
        },
    )
