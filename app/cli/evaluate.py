"""`cranepilot evaluate`."""

import heapq
from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cranepilot.app.cli.common import RIG_HELP, Json, Label, Models, Seed, emit, note, progress
from cranepilot.core.errors import InputError

if TYPE_CHECKING:
    from cranepilot.vision.labels.model import LabelledImage

_WORST_CASES = 24
_LEAST_RANKED_SCORE = 0.01


def evaluate(
    folder: Annotated[Path | None, typer.Argument(metavar="[FOLDER]", help="Labelled images, as for `train`.")] = None,
    network: Annotated[
        Literal["number", "damage", "tanker"] | None,
        typer.Option(help="Measure this detector's boxes, instead of lockholes."),
    ] = None,
    split: Annotated[
        Literal["train", "val", "test", "all"], typer.Option(help="Which of the folder's images.")
    ] = "val",
    sheet: Annotated[Path, typer.Option(metavar="FILE", help="The contact sheet of the worst cases.")] = Path(
        "worst-cases.png"
    ),
    rig: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help=f"Instead of a folder, measure offsets in simulated views. {RIG_HELP}"),
    ] = None,
    views: Annotated[int, typer.Option(min=3, metavar="N", help="How many simulated views.")] = 300,
    seed: Seed = 0,
    label: Label = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Measure the networks on labelled images, or a rig's offsets in simulated views."""
    if folder and not rig:
        from cranepilot.core.files import check_writable
        from cranepilot.vision.labels.folder import read_labelled

        if sheet.suffix.lower() not in (".png", ".jpg", ".jpeg"):
            raise InputError(f"{sheet}: --sheet should end in .png or .jpg")
        labelled = read_labelled(folder, label, note, network or "detector")
        check_writable([sheet], (path for image in labelled for path in (image.path, image.source)))
        if not (images := [image for image in labelled if split in ("all", image.split)]):
            raise InputError(f"{folder}: its {split} split is empty; label more images, or choose another with --split")
        if network:
            _boxes(images, network, split, sheet, models, as_json)
        else:
            _lockholes(images, split, sheet, models, as_json)
    elif rig and not folder and not network:
        _simulated(rig, views, seed, models, as_json)
    else:
        raise InputError("give either a folder of labelled images or --rig, which is for lockholes")


def _boxes(
    images: list["LabelledImage"],
    job: Literal["number", "damage", "tanker"],
    split: str,
    sheet: Path,
    models: Path | None,
    as_json: bool,
) -> None:
    from cranepilot.app.overlay import box_sheet
    from cranepilot.app.threads import inference_threads
    from cranepilot.hal.cameras.files import read_image, write_image
    from cranepilot.vision.detector import Detector
    from cranepilot.vision.inspection.damage import DamageFinder
    from cranepilot.vision.metrics import mistakes, score_boxes

    finder = (
        DamageFinder(models, inference_threads()) if job == "damage" else Detector(job, models, inference_threads())
    )
    answers, least_score = [], finder.preset.least_score
    with progress("Evaluating", len(images)) as report:
        for image in images:
            answers.append((image.shapes, finder.find(read_image(image.path), _LEAST_RANKED_SCORE)))
            report(len(answers), "")
    scores = score_boxes(answers, least_score)
    if unknown := sorted(set(scores.ap50) - set(finder.labels)):
        note(f"The model knows {', '.join(finder.labels)}, but not {', '.join(unknown)}: train it on your classes.")
    lines = [
        f"{len(images)} images, {scores.boxes} boxes: mAP50 {scores.map50:.3f}",
        *(f"  {label:<20}{precision:.3f}" for label, precision in scores.ap50.items()),
        f"From a score of {least_score}: recall {scores.recall:.1%}, precision {scores.precision:.1%}, "
        f"{scores.over_iou_70:.1%} of the found boxes over IoU 0.7",
    ]
    emit({"split": split, "images": len(images), **asdict(scores)}, "\n".join(lines), as_json)
    if job == "number":
        from cranepilot.app.survey.comparison import number_figures

        for row, text in number_figures(images, [found for _, found in answers], models):
            emit({"split": split, **row}, text, as_json)
    if job == "tanker":
        from cranepilot.app.survey.verdicts import verdict_figures

        for row, text in verdict_figures(images, [found for _, found in answers]):
            emit({"split": split, **row}, text, as_json)
    cases = [
        (image, [own for own in found if own.score >= least_score])
        for image, (_, found) in zip(images, answers, strict=True)
    ]
    write_image(
        sheet, box_sheet(heapq.nlargest(_WORST_CASES, cases, key=lambda case: mistakes(case[0].shapes, case[1])))
    )
    note(f"The worst cases are in {sheet}: labels in magenta, found boxes in green.")


def _lockholes(images: list["LabelledImage"], split: str, sheet: Path, models: Path | None, as_json: bool) -> None:
    from cranepilot.app.overlay import contact_sheet
    from cranepilot.app.wiring import load_networks
    from cranepilot.hal.cameras.files import write_image
    from cranepilot.vision.evaluate import LIMITS_PX, evaluate_image, summarise

    networks = load_networks(models)
    cases = []
    with progress("Evaluating", len(images)) as report:
        for done, image in enumerate(images, 1):
            cases += evaluate_image(networks, image)
            report(done, "")
    scores = summarise(cases)
    lines = [
        f"{len(images)} images, {scores.holes} holes: recall {scores.recall:.1%}, precision {scores.precision:.1%}",
        f"{'Centres within':<16}" + "".join(f"{limit:>5} px" for limit in LIMITS_PX),
        *(
            f"{name:<16}" + "".join(f"{share:8.1%}" for share in shares.values())
            for name, shares in scores.within.items()
        ),
    ]
    emit({"split": split, "images": len(images), **asdict(scores)}, "\n".join(lines), as_json)
    if cases:
        write_image(sheet, contact_sheet(heapq.nlargest(_WORST_CASES, cases, key=lambda case: case.errors_px["U-Net"])))
        note(f"The worst cases are in {sheet}: labels in magenta, found rims in green.")


def _simulated(rig: str, views: int, seed: int, models: Path | None, as_json: bool) -> None:
    import numpy as np

    from cranepilot.core.processes import in_processes
    from cranepilot.sim.synth.views import HEIGHT_BANDS_M, measure_view
    from cranepilot.vision.rig import load_rig

    cameras, results = load_rig(rig), []
    with progress("Measuring", views) as report:
        for result in in_processes(partial(measure_view, cameras, models, seed), range(views), None):
            results.append(result)
            report(len(results), "")
    for band, (low_m, high_m) in enumerate(HEIGHT_BANDS_M):
        in_band = [result for result in results if result.band == band]
        valid_mm = 1000 * np.array([(result.error_m, result.sigma_m) for result in in_band if result.sigma_m])
        row: dict[str, object] = {"from_m": low_m, "to_m": high_m, "views": len(in_band), "valid": len(valid_mm)}
        text = f"{low_m} to {high_m} m: {len(valid_mm)} of {len(in_band)} valid"
        if len(valid_mm):
            rms_mm, sigma_mm = np.sqrt(np.square(valid_mm).mean(axis=0)).round(2).tolist()
            worst_mm, covered = (
                round(float(valid_mm[:, 0].max()), 1),
                float(np.mean(valid_mm[:, 0] <= 2 * valid_mm[:, 1])),
            )
            row |= {"rms_error_mm": rms_mm, "worst_error_mm": worst_mm, "sigma_mm": sigma_mm, "within_2_sigma": covered}
            text += f"; error {rms_mm} mm rms, {worst_mm} at worst; sigma {sigma_mm} mm; {covered:.1%} within 2 sigma"
        emit(row, text, as_json)
    for reason, count in Counter(result.reason for result in results if result.reason).most_common():
        note(f"{count} without an offset: {reason}")
