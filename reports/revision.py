"""One issue of a study's results, and its standing among the others."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from assessment import Assessment, Source, new_uid

ReportStatus = Literal["preliminary", "final", "corrected", "withdrawn"]


@dataclass(frozen=True)
class Revision:
    number: int = 1
    replaces: Source | None = None
    """The previous revision's report."""
    signed_before: int | None = None
    """The number of the latest signed revision, unless that was withdrawn."""
    uid: str = field(default_factory=new_uid)
    """The root of its objects' UIDs."""
    issued_at: datetime = field(default_factory=lambda: datetime.now().astimezone())

    def status(self, assessment: Assessment) -> ReportStatus:
        if assessment.withdrawal:
            return "withdrawn"
        if not assessment.signature:
            return "preliminary"
        return "corrected" if self.signed_before else "final"

    def is_messaged(self, assessment: Assessment) -> bool:
        """A record system keeps one result per order, so a preliminary message would overwrite a signed one."""
        return not (self.signed_before and self.status(assessment) == "preliminary")
