"""The page's words: each English text is the key of a table of its translations."""

from pathlib import Path

from pydantic import RootModel

from cranepilot.core.errors import InputError
from cranepilot.core.settings import read_toml

Messages = dict[str, dict[str, str]]

MESSAGE_FILE = Path(__file__).parent / "messages.toml"
_OWN_NAME = "English"  # its translation into each language is that language's name


def read_messages(more: Path | None = None, language: str = "en") -> Messages:
    """The shipped messages, with those of a site's own file on top."""
    messages = read_toml(RootModel[Messages], MESSAGE_FILE).root
    for text, translations in (read_toml(RootModel[Messages], more).root if more else {}).items():
        messages[text] = messages.get(text, {}) | translations
    if language not in (languages := ["en", *messages[_OWN_NAME]]):
        cure = f"choose from {', '.join(languages)}, or translate {_OWN_NAME!r} in a file of messages"
        raise InputError(f"hud language: there are no messages in {language!r}; {cure}")
    return messages
