"""The UIDs that name lesions and results."""

from uuid import UUID, uuid4, uuid5

_NAMESPACE = UUID("6f0d6c1e-52b1-4c0a-9a57-3d8e0b7f41c2")


def new_uid() -> str:
    return f"2.25.{uuid4().int}"


def derived_uid(*parts: object) -> str:
    """A UID that is the same whenever its parts are."""
    return f"2.25.{uuid5(_NAMESPACE, repr(parts)).int}"
