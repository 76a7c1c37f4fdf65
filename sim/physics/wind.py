"""Wind from one direction, with Kaimal gusts along it."""

import math

import numpy as np

_INTENSITY = 0.15
_LENGTH_SCALE_M = 60.0
_SAMPLE_S = 0.05
_SAMPLES = 8192  # it repeats after these, long after any move has ended


class Wind:
    def __init__(self, mean_mps: float, rng: np.random.Generator, intensity: float = _INTENSITY) -> None:
        heading_rad = rng.uniform(0, math.tau)
        self._heading = math.cos(heading_rad), math.sin(heading_rad)
        self.mean_mps = mean_mps * self._heading[0], mean_mps * self._heading[1]
        frequencies_hz = np.fft.rfftfreq(_SAMPLES, _SAMPLE_S)
        amplitudes = (mean_mps + 6 * frequencies_hz[1:] * _LENGTH_SCALE_M) ** (-5 / 6)
        gusts = np.fft.irfft(np.append(0, amplitudes * np.exp(1j * rng.uniform(0, math.tau, len(amplitudes)))))
        self._speeds_mps: list[float] = (mean_mps * (1 + intensity * gusts / gusts.std())).tolist()

    def velocity_mps(self, time_s: float) -> tuple[float, float]:
        speed_mps = self._speeds_mps[int(time_s / _SAMPLE_S) % _SAMPLES]
        return speed_mps * self._heading[0], speed_mps * self._heading[1]
