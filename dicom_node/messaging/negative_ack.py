"""A peer's answer that it did not take a message."""

from dataclasses import dataclass

_LONGEST_DETAIL = 500


@dataclass(frozen=True)
class NegativeAck:
    summary: str
    """Our own words, safe to log."""
    detail: str = ""
    """The peer's words, which may name the patient."""
    permanent: bool = False
    """Whether the peer faults the content, so that the same message would be refused again."""


def quoted(text: str) -> str:
    """A peer's words as one short line."""
    printable = "".join(character if character.isprintable() else " " for character in text[:_LONGEST_DETAIL])
    return " ".join(printable.split())
