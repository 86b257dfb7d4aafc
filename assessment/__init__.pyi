from . import corrections as corrections
from .assessing import assess as assess
from .grading import EyeGrade as EyeGrade, OedemaRisk as OedemaRisk, least_grade as least_grade
from .priors import is_same_patient as is_same_patient, why_no_search as why_no_search
from .reading import (
    BadReading as BadReading,
    EyeReading as EyeReading,
    Reading as Reading,
    Signature as Signature,
    Withdrawal as Withdrawal,
)
from .record import (
    Alert as Alert,
    Assessment as Assessment,
    Cupping as Cupping,
    EyeAssessment as EyeAssessment,
    Finding as Finding,
    NotCompared as NotCompared,
    PhotographSummary as PhotographSummary,
    Prior as Prior,
    Progression as Progression,
    SetAside as SetAside,
    Status as Status,
)
from .study import Eye as Eye, Patient as Patient, Problem as Problem, Source as Source, Spot as Spot, Study as Study
from .text import EYES as EYES, one_line as one_line
from .thresholds import DEFAULT_THRESHOLDS as DEFAULT_THRESHOLDS, Thresholds as Thresholds
from .triage import TABLE as TABLE, Reason as Reason, Triage as Triage, outcome_of as outcome_of
from .uids import derived_uid as derived_uid, new_uid as new_uid
from .visit import EarlierVisit as EarlierVisit, PhotoOf as PhotoOf, Visit as Visit, photo_finder as photo_finder
