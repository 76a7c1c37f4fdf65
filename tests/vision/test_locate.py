import math

import cv2
import numpy as np
import pytest

from cranepilot.hal.cameras.files import read_image
from cranepilot.hal.cameras.frame import StillFrame, whole
from cranepilot.sim.synth.lockholes import true_holes
from cranepilot.vision.lockholes.locate import locate_holes, locate_in_crop
from cranepilot.vision.preprocess import cut_patch


@pytest.fixture
def view(corner_views):
    frame = corner_views[0]["front_left"]
    return read_image(corner_views[1]["front_left"]), true_holes(frame, whole(frame))[0]


@pytest.mark.parametrize("side_px", [30, 70, 150, 260])
def test_a_patch_maps_its_pixels_back_to_the_frame(side_px):
    y, x = np.indices((300, 400))
    spot = 255 * np.exp(-((x - 203.3) ** 2 + (y - 141.8) ** 2) / (2 * (side_px / 16) ** 2))
    patch = cut_patch(StillFrame(np.dstack([spot.round().astype(np.uint8)] * 3)), np.array([200.4, 145.1]), side_px, 64)
    moments = cv2.moments(patch.pixels[..., 0])
    assert patch.to_frame([moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]]) == pytest.approx(
        [203.3, 141.8], abs=0.1
    )


@pytest.mark.parametrize(("hole_px", "angle_deg"), [(15, 0), (24, 40), (60, 90), (130, 200), (300, 320)])
def test_holes_are_found_at_every_size_and_rotation(networks, view, hole_px, angle_deg):
    image, truth = view
    scale = hole_px / np.ptp(truth.outline_px[:, 0])
    matrix = cv2.getRotationMatrix2D(truth.centre_px, angle_deg, scale)
    matrix[:, 2] += np.array([600.3, 350.6]) - truth.centre_px
    smooth = cv2.GaussianBlur(image, (0, 0), 0.4 / scale)
    holes = locate_holes(networks, StillFrame(cv2.warpAffine(smooth, matrix, (1280, 720))))
    assert min(math.dist(hole.rim.centre_px, (600.3, 350.6)) for hole in holes) < max(0.6, hole_px / 50)


def test_a_loose_crop_gives_the_same_centre(networks, view):
    image, truth = view
    x, y = (truth.centre_px - [60, 70]).astype(int)
    (hole,) = locate_in_crop(networks, StillFrame(image[y : y + 130, x : x + 140]))
    assert math.dist(hole.rim.centre_px + np.array([x, y]), truth.centre_px) < 1.2


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (720, 1280)])
@pytest.mark.parametrize("levels", [(0, 1), (255, 256), (0, 256)])
def test_blank_and_noisy_pictures_hold_no_holes(networks, shape, levels):
    frame = StillFrame(np.random.default_rng(0).integers(*levels, (*shape, 3)).astype(np.uint8))
    assert locate_holes(networks, frame) == locate_in_crop(networks, frame) == []
