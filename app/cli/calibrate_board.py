"""`cranepilot calibrate board`, `lens` and `stereo`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, Self

import typer

from cranepilot.app.cli.common import ANSWER_IS_NO, BAD_INPUT, Json, emit, finite, note, unreadable
from cranepilot.core.errors import InputError

Size = Annotated[str, typer.Option("--board", metavar="9x6", help="Inner corners across and down, not squares.")]
SquareMm = Annotated[float, typer.Option(metavar="MM", help="A square's side, as measured on the print.")]
Charuco = Annotated[str | None, typer.Option(metavar="DICT", help="A ChArUco board's dictionary, such as 5x5_100.")]
MarkerMm = Annotated[float | None, typer.Option(metavar="MM", help="Its markers' side, if not 3/4 of a square.")]
Model = Annotated[
    Literal["auto", "plumb-bob", "rational", "fisheye"],
    typer.Option(help="auto is plumb-bob, unless a wide lens fits another much better."),
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="Live: the crane's settings, for its cameras.")]
Views = Annotated[int, typer.Option(min=5, max=200, metavar="N", help="Live: how many views to take.")]
Seconds = Annotated[float, typer.Option(min=1, metavar="S", callback=finite, help="Live: the longest that it takes.")]
Save = Annotated[Path | None, typer.Option(metavar="DIR", help="Live: keep the pictures there.")]
_PRINT_SQUARE_PX = 240


def board(
    size: Size,
    square_mm: SquareMm,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .pdf or a .png.")] = Path("board.pdf"),
    charuco: Charuco = None,
    marker_mm: MarkerMm = None,
) -> None:
    """Draw a board to print."""
    from PIL import Image

    from cranepilot.core.files import replacing
    from cranepilot.vision.calibration.board import parse_board

    picture = Image.fromarray(parse_board(size, square_mm, charuco, marker_mm).picture(_PRINT_SQUARE_PX))
    if out.suffix.lower() not in (".pdf", ".png") or out.exists():
        raise InputError(f"{out}: give --out a new name that ends in .pdf or .png")
    with replacing(out) as scratch:
        picture.save(scratch, dpi=(25.4 * _PRINT_SQUARE_PX / square_mm,) * 2, quality=95)
    width_mm, height_mm = (side_px * square_mm / _PRINT_SQUARE_PX for side_px in picture.size)
    print(f"Wrote {out}, {width_mm:.0f} × {height_mm:.0f} mm. Print it at 100%, and glue it to something flat.")


def lens(
    size: Size,
    square_mm: SquareMm,
    images: Annotated[list[Path] | None, typer.Argument(metavar="[IMAGE...]", help="Files or folders.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The lens file. With --config, the rig's by default.")
    ] = None,
    model: Model = "auto",
    charuco: Charuco = None,
    marker_mm: MarkerMm = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME|SOURCE", help="Live: a camera of --config, or a URL, device or video.")
    ] = None,
    config: Config = None,
    views: Views = 20,
    seconds: Seconds = 300,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Measure a lens from views of a board, and write it as ROS camera_info.

    The status is 1, and nothing is written, if the views do not settle the lens.
    """
    from cranepilot.app.calibration import pictures, saving
    from cranepilot.hal.cameras.files import list_images
    from cranepilot.vision.calibration.board import parse_board
    from cranepilot.vision.calibration.lens import Views as Found
    from cranepilot.vision.calibration.lens import fit_lens
    from cranepilot.vision.lens_file import write_lens

    target = parse_board(size, square_mm, charuco, marker_mm)
    if bool(images) == bool(camera):
        raise InputError("give either images or --camera")
    if camera:
        from cranepilot.app.calibration.live import capture, feed_of

        feed = feed_of(camera, config)
        out = out or feed.own_lens_file
    if out is None:
        raise InputError("--out: missing; name the lens file to write")
    saving.check_lens_out(out)
    with _Report(as_json).reporting() as report:
        found: Found
        if camera:
            (found,) = capture(target, [feed], views, seconds, save, note)
        else:
            found = pictures.views_in(target, list_images(images or []), report.unreadable)
        report.names += found
        fit = fit_lens(target, found, model, report.skipped)
        quality = f"{len(fit.views)} views fit within {fit.rms_px:.2f} px and cover {fit.coverage}."
        old_files = saving.keep_old_files([out])
        write_lens(out, fit.lens, quality)
        (fx, _, cx), (_, fy, cy), _ = fit.lens.matrix.round(2).tolist()
        row = {"rms_px": round(fit.rms_px, 3), "fx": fx, "fy": fy, "cx": cx, "cy": cy, "model": fit.model}
        row |= {"focal_sigma_px": round(fit.focal_sigma_px, 2), "tilt_deg": round(fit.tilt_deg)}
        row |= {"coverage": round(fit.coverage.share, 2), "thin": fit.coverage.thin, "files": [str(out)]}
        wrote = f"Wrote {out}: {fit.model}, fx {fx}, fy {fy} ± {fit.focal_sigma_px:.2f}, cx {cx}, cy {cy}"
        report.tell(row, f"{quality}\n{wrote}", old_files)


def stereo(
    size: Size,
    square_mm: SquareMm,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A rig to write or update, or a .yaml for R and T.")],
    left: Annotated[str, typer.Option(metavar="DIR", help="The first camera's images, or with --config its name.")],
    right: Annotated[str, typer.Option(metavar="DIR", help="The second's. A pair's files share a number.")],
    names: Annotated[
        tuple[str, str] | None, typer.Option(metavar="NAME NAME", help="Theirs in the rig, if not left and right.")
    ] = None,
    model: Model = "auto",
    charuco: Charuco = None,
    marker_mm: MarkerMm = None,
    config: Config = None,
    views: Views = 20,
    seconds: Seconds = 300,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Measure two lenses, and where the second camera stands from the first.

    The status is 1, and nothing is written, if the views do not settle them.
    """
    from cranepilot.app.calibration import pictures, saving
    from cranepilot.vision.calibration.board import parse_board
    from cranepilot.vision.calibration.lens import Undetermined, fit_lens
    from cranepilot.vision.calibration.lens import Views as Found
    from cranepilot.vision.calibration.stereo import fit_stereo, pair_names

    target = parse_board(size, square_mm, charuco, marker_mm)
    names = names or ((left, right) if config else ("left", "right"))
    saving.check_stereo_out(out, names)
    with _Report(as_json).reporting() as report:
        sides: list[Found]
        if config:
            from cranepilot.app.calibration.live import capture, feed_of

            sides = [*capture(target, [feed_of(left, config), feed_of(right, config)], views, seconds, save, note)]
        else:
            folders = pictures.stereo_images(Path(left), Path(right))
            sides = [pictures.views_in(target, images, report.unreadable) for images in folders]
        fits = []
        for name, found in zip(names, sides, strict=True):
            report.names += found
            try:
                fits.append(fit_lens(target, found, model, report.skipped))
            except Undetermined as error:
                raise Undetermined(f"{name}: {error}") from error
        fit = fit_stereo(target, fits[0], fits[1], pair_names([*sides[0]], [*sides[1]]), report.skipped)
        files, old_files = saving.save_stereo(fit, out, names)
        row = {"rms_px": round(fit.rms_px, 3), "baseline_mm": round(1000 * fit.baseline_m, 2), "pairs": fit.pairs}
        lines = [f"{fit.pairs} pairs fit within {fit.rms_px:.2f} px. The cameras are {row['baseline_mm']} mm apart."]
        lines += [f"{name}: the views cover {one.coverage}." for name, one in zip(names, fits, strict=True)]
        more = {"focal_px": [round(one.focal_px, 2) for one in fit.lenses], "files": files}
        more |= {"coverage": [round(one.coverage.share, 2) for one in fits]}
        report.tell(row | more, "\n".join([*lines, f"Wrote {', '.join(files)}"]), old_files)


class _Report:
    """The views that were left out go with the answer, or with the reason why there is none."""

    def __init__(self, as_json: bool) -> None:
        self.names: list[str] = []
        self.skipped: dict[str, str] = {}
        self._as_json, self._status = as_json, 0

    def unreadable(self, image: Path, error: InputError) -> None:
        self._status = BAD_INPUT
        unreadable(image, error, self._as_json)

    def tell(self, row: Mapping[str, object], text: str, old_files: Sequence[str] = ()) -> None:
        skipped = [{"image": name, "reason": self.skipped[name]} for name in self.names if name in self.skipped]
        counts = {"used": len(self.names) - len(skipped), "skipped": len(skipped), "skipped_views": skipped}
        lines = ["Skipped {image}: {reason}".format_map(view) for view in skipped]
        kept = [f"Kept the old file as {path}" for path in old_files]
        emit({**row, **counts, "old_files": old_files}, "\n".join([*lines, text, *kept]), self._as_json)

    @contextmanager
    def reporting(self) -> Iterator[Self]:
        from cranepilot.vision.calibration.lens import Undetermined

        try:
            yield self
        except Undetermined as error:
            self._status = self._status or ANSWER_IS_NO
            self.tell({"reason": str(error)}, f"Nothing was written: {error}")
        raise typer.Exit(self._status)
