"""The coded concepts of the result objects. What no verified standard code names is in the private scheme."""

from pydicom.sr.coding import Code

from analysis.findings import FieldCentre, LesionKind, MaskKind, Quadrant
from reports.assessment import Status
from reports.study import Eye

PRIVATE_SCHEME = "99RETINODE"


def private(value: str, meaning: str) -> Code:
    return Code(value, PRIVATE_SCHEME, meaning)


def named(value: str) -> Code:
    """The private code for one of the assessment's own terms, such as `little_overlap`."""
    return private(value, value.replace("_", " ").capitalize())


FUNDUS_PHOTOGRAPHY = Code("20067007", "SCT", "Fundus photography")
EYE = Code("81745001", "SCT", "Eye")
RETINA = Code("5665001", "SCT", "Retina")
OPTIC_DISC = Code("81016008", "SCT", "Optic nerve head")
FOVEA = Code("67046006", "SCT", "Fovea centralis")
ANATOMICAL_STRUCTURE = Code("91723000", "SCT", "Anatomical Structure")
ABNORMAL_STRUCTURE = Code("49755003", "SCT", "Morphologically Abnormal Structure")
SPATIAL_CONCEPT = Code("309825002", "SCT", "Spatial and Relational Concept")
ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")
QUALITATIVE_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
IMPRESSION = Code("121073", "DCM", "Impression")
COMMENT = Code("121106", "DCM", "Comment")
IMAGE_QUALITY = Code("111101", "DCM", "Image Quality")
UNUSABLE = Code("111235", "DCM", "Unusable - Quality renders image unusable")
BELOW_STANDARD = Code("111236", "DCM", "Usable - Does not meet the quality control standard")
USABLE = Code("111237", "DCM", "Usable - Meets the quality control standard")
VERTICAL_CDR = Code("131257", "DCM", "Cup to disc ratio vertical")

LATERALITIES: dict[Eye | None, Code] = {"L": Code("7771000", "SCT", "Left"), "R": Code("24028007", "SCT", "Right")}
FIELD_CENTRES: dict[FieldCentre, Code] = {
    "macula": Code("111900", "DCM", "Macula centered"),
    "disc": Code("111901", "DCM", "Disc centered"),
    "other": private("other_field", "Other field"),
}
STRUCTURES: dict[MaskKind, Code] = {
    "vessels": Code("59820001", "SCT", "Blood vessel"),
    "disc": OPTIC_DISC,
    "cup": private("optic_cup", "Optic cup"),
    "microaneurysm": Code("25412000", "SCT", "Retinal microaneurysm"),
    "haemorrhage": Code("28998008", "SCT", "Retinal hemorrhage"),
    "hard_exudate": Code("39832008", "SCT", "Retinal exudate"),
    "cotton_wool_spot": private("cotton_wool_spot", "Cotton-wool spot"),
}
QUADRANTS: dict[Quadrant, Code] = {
    "superior_temporal": private("sup_temporal", "Superior temporal"),
    "superior_nasal": private("sup_nasal", "Superior nasal"),
    "inferior_temporal": private("inf_temporal", "Inferior temporal"),
    "inferior_nasal": private("inf_nasal", "Inferior nasal"),
}
DIRECTIONS = {
    "larger": Code("15454001", "SCT", "Increase in size"),
    "smaller": Code("19776001", "SCT", "Decrease in size"),
    "unchanged": Code("129723006", "SCT", "No significant change"),
}
COUNTS: dict[LesionKind | Status, Code] = {
    "microaneurysm": private("n_microaneurysm", "Number of microaneurysms"),
    "haemorrhage": private("n_haemorrhage", "Number of haemorrhages"),
    "hard_exudate": private("n_hard_exudate", "Number of hard exudates"),
    "cotton_wool_spot": private("n_cotton_wool", "Number of cotton-wool spots"),
    "new": private("n_new", "Number of new red lesions"),
    "resolved": private("n_resolved", "Number of resolved red lesions"),
    "persistent": private("n_persistent", "Number of persistent red lesions"),
    "not_assessable": private("n_not_assessable", "Number of red lesions not assessable for change"),
}

OUTCOME = private("outcome", "Outcome")
IDENTITY_ALERT = private("identity_alert", "Check patient and eye")
REVISION = private("revision", "Revision")
EYE_STATUS = private("eye_status", "Assessment of the eye")
DETECTED = private("detected", "Lesion kind detected")
NOT_COMPARED = private("not_compared", "Reason for no comparison")
PRIOR_STUDY = private("prior_study", "Prior Study Instance UID")
PRIOR_DATE = private("prior_date", "Prior study date")
COMPARED_SHARE = private("compared_share", "Share of retina compared")
FORMATION = private("formation", "Red lesion formation rate")
DISAPPEARANCE = private("disappearance", "Red lesion disappearance rate")
TURNOVER = private("turnover", "Red lesion turnover rate")
EXUDATE_CHANGE = private("exudate_change", "Change in hard exudate area")
CDR_CHANGE = private("cdr_change", "Change in vertical cup to disc ratio")
QUALITY_SCORE = private("quality_score", "Image quality score")
DEFECT = private("defect", "Image defect")
FIELD = private("field", "Photographic field")
NOT_ANALYSED = private("not_analysed", "Not analysed")
CHANGE = private("change", "Change since the prior")
FIRST_SEEN = private("first_seen", "First seen")
QUADRANT = private("quadrant", "Quadrant about the fovea")
SCORE = private("score", "Detection score")
FOVEA_DISTANCE = private("fovea_distance", "Distance from the fovea")
RED_LESION = private("red_lesion", "Red lesion")
NEW_LESIONS = private("new_lesions", "New lesions")
UNGRADABLE_FIELD = private("ungradable_field", "Ungradable field")

NO_UNITS = Code("1", "UCUM", "no units")
LESIONS = Code("{lesions}", "UCUM", "lesions")
RATIO = Code("{ratio}", "UCUM", "ratio")
PERCENT = Code("%", "UCUM", "%")
PER_YEAR = Code("/a", "UCUM", "/a")
DISC_DIAMETERS = Code("{disc_diameters}", "UCUM", "disc diameters")
DISC_AREAS = Code("{disc_areas}", "UCUM", "disc areas")
