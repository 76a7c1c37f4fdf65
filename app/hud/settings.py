"""The `[hud]` table."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, IPvAnyAddress, SecretStr, field_validator, model_validator

from cranepilot.core.settings import Settings

Facing = Literal["left", "right", "front", "rear"]

AS_DRAWN: Facing = "left"  # x to the right and y up, for where there is no cab

_SHORTEST_TOKEN = 16
_MAKE_TOKEN = "make one with: python3 -c 'import secrets; print(secrets.token_urlsafe())'"


class HudSettings(Settings):
    enabled: bool = Field(default=True, description="Whether the page is served")
    facing: Facing | None = Field(default=None, description="The spreader's side or end furthest from the operator")
    cab_slews: bool = Field(default=True, description="Whether the cab turns with a trolley that slews")
    host: IPvAnyAddress = Field(default=IPv4Address("127.0.0.1"), description="The address to listen on")
    port: int = Field(default=8750, ge=0, le=65535, description="0 takes a free one")
    token: SecretStr | None = Field(default=None, description="Needed for any address but this computer's own")
    names: tuple[str, ...] = Field(default=(), description="Host names by which viewers may ask for the page")
    language: str = Field(default="en", description="The language that a new viewer starts in")
    messages: Path | None = Field(default=None, description="A file of more translations")

    @field_validator("token")
    @classmethod
    def _is_hard_to_guess(cls, token: SecretStr | None) -> SecretStr | None:
        text = "" if token is None else token.get_secret_value()
        # It travels in an address and in a cookie.
        plain = text.isascii() and text.replace("-", "").replace("_", "").isalnum()
        if token is not None and not (plain and len(text) >= _SHORTEST_TOKEN):
            raise ValueError(f"give {_SHORTEST_TOKEN} or more letters, digits, - or _; {_MAKE_TOKEN}")
        return token

    @model_validator(mode="after")
    def _is_private_or_guarded(self) -> Self:
        if self.token is None and (self.names or not self.host.is_loopback):
            raise ValueError(f"token: other computers could see the page, so it needs a token; {_MAKE_TOKEN}")
        return self
