"""`bay.toml`: all that `cranepilot tanker serve` needs to know about one loading bay."""

import os
import re
from ipaddress import IPv4Address
from pathlib import Path
from typing import Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from cranepilot.app.placeholders import is_example
from cranepilot.core.errors import InputError
from cranepilot.core.files import named_in
from cranepilot.core.settings import Settings, read_toml
from cranepilot.hal.cameras.opening import is_recording
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.vision.inspection.hookup import Rules

LOOPBACK = IPv4Address("127.0.0.1")
USUAL_PORT = 8760
_LEAST_WORK_S = 0.3  # to carry, judge and replace a frame


class BayCamera(CameraSettings):
    name: str = Field(default="bay", description="It begins each image's name")
    size_px: tuple[int, int] = Field(default=(1280, 720), description="What a USB camera is asked for")

    @field_validator("name")
    @classmethod
    def _suits_a_file(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w-]{0,23}", name, re.ASCII):
            raise ValueError("give 1 to 24 letters from A to Z, digits, - or _, as it begins the images' names")
        return name


class ListenSettings(Settings):
    host: IPv4Address = Field(default=LOOPBACK, description="This computer's address")
    port: int = Field(default=USUAL_PORT, ge=0, le=65535, description="UDP; 0 takes a free one")
    peers: tuple[IPv4Address, ...] = Field(default=(LOOPBACK,), min_length=1, description="No other gets an answer")

    @model_validator(mode="after")
    def _peers_suit_host(self) -> Self:
        if any(each.is_unspecified or each.is_multicast or each.is_reserved for each in (self.host, *self.peers)):
            raise ValueError("host and peers should each be one computer's address; 0.0.0.0 and groups are not")
        if not self.host.is_loopback and "peers" not in self.model_fields_set:
            raise ValueError('peers: other computers can reach this host, so name those to accept: peers = ["..."]')
        if self.host.is_loopback and not all(peer.is_loopback for peer in self.peers):
            raise ValueError("host: the peers cannot reach 127.0.0.1; give this computer's address on their network")
        return self


class VerdictSettings(Settings):
    frames: int = Field(default=5, ge=2, le=100, description="`correct` needs this many correct frames running")
    fresh_s: float = Field(default=1.0, ge=0.3, le=5, description="How long a frame counts, from its exposure")
    gone_s: float = Field(default=0.5, ge=0, le=5, description="Out of sight for this long, the truck has left")
    unwatched_s: float = Field(default=3, ge=1, le=60, description="With no frame for longer, it may be another truck")


class ImageSettings(Settings):
    enabled: bool = Field(default=True, description="Write an annotated picture when the verdict changes")
    folder: Path | None = Field(
        default=None, description="Left out, `results` in the service's state directory, or else beside this file"
    )
    budget_mb: float = Field(default=500, ge=1, description="Beyond this, the oldest images go")

    def place(self, config_folder: Path) -> Path:
        # systemd names each StateDirectory= there.
        home = Path(os.environ.get("STATE_DIRECTORY", "").partition(":")[0] or config_folder)
        return home / "results" if self.folder is None else named_in(config_folder, str(self.folder))


class BayFile(Settings):
    """Paths are relative to the file."""

    models: Path | None = Field(default=None, description="A folder that `train` wrote; left out, the shipped network")
    camera: BayCamera
    listen: ListenSettings = ListenSettings()
    rules: Rules = Rules()
    verdict: VerdictSettings = VerdictSettings()
    images: ImageSettings = ImageSettings()

    @model_validator(mode="after")
    def _frames_can_be_fresh(self) -> Self:
        if self.verdict.fresh_s < (least_s := round(self.camera.delay_s + _LEAST_WORK_S, 3)):
            raise ValueError(f"verdict fresh_s: this camera's frames would be stale at once; give at least {least_s:g}")
        return self


class _RulesFile(Settings):
    model_config = ConfigDict(extra="ignore")  # so that a bay's whole file will do

    rules: Rules

    @field_validator("rules")
    @classmethod
    def _names_arms(cls, rules: Rules) -> Rules:
        if not rules.model_fields_set:  # a misspelt table would be ignored, and the defaults used
            raise ValueError("it names no arm; list them under [rules.arms]")
        return rules


def read_bay(path: Path) -> BayFile:
    bay = read_toml(BayFile, path)
    if is_example(bay.camera):
        raise InputError(f"{path}: camera source: its address is only the example's; enter the camera's own")
    if is_recording(bay.camera, path.parent) and not bay.listen.host.is_loopback:
        raise InputError(
            f"{path}: camera source: it is a recording, and a depot must not load by one; "
            "give a live camera, or remove [listen] to try it on this computer"
        )
    return bay


def read_rules(path: Path) -> Rules:
    return read_toml(_RulesFile, path).rules
