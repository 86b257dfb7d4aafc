"""The coded concepts of the result objects. What no verified standard code names is in the private scheme."""

from pydicom.sr.coding import Code

from analysis import FieldCentre, Grade, LesionKind, MaskKind, Quadrant
from assessment import Eye, OedemaRisk, Status

PRIVATE_SCHEME = "99RETINODE"
# Older readers know no code value of over 16 characters.
_SHORT_VALUES = {
    "other_abnormality": "other_disorder",
    "evidence_disagrees": "evidence_differs",
    "confirmed_formation": "formation_seen",
}


def private(value: str, meaning: str) -> Code:
    return Code(value, PRIVATE_SCHEME, meaning)


def named(value: str, meaning: str = "") -> Code:
    """The private code for one of the assessment's own terms, such as `little_overlap`."""
    return private(_SHORT_VALUES.get(value, value), (meaning or value.replace("_", " ")).capitalize())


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
HORIZONTAL_CDR = Code("131258", "DCM", "Cup to disc ratio horizontal")
AREA_CDR = Code("131256", "DCM", "Cup to disc area ratio")
RECOMMENDATION = Code("121075", "DCM", "Recommendation")
PROCEDURE_DESCRIPTION = Code("121065", "DCM", "Procedure Description")
IMAGING_REPORT = Code("18748-4", "LN", "Diagnostic Imaging Report")
OF_INTEREST = Code("113000", "DCM", "Of Interest")
REJECTED_FOR_SAFETY = Code("113037", "DCM", "Rejected for Patient Safety Reasons")
STUDY_UID = Code("110180", "DCM", "Study Instance UID")

ANSWERS = {True: Code("373066001", "SCT", "Yes"), False: Code("373067005", "SCT", "No")}
GRADES: dict[Grade, Code] = {
    0: Code("LA18643-9", "LN", "No apparent retinopathy"),
    1: Code("LA18644-7", "LN", "Mild non-proliferative retinopathy"),
    2: Code("LA18645-4", "LN", "Moderate non-proliferative retinopathy"),
    3: Code("LA18646-2", "LN", "Severe non-proliferative retinopathy"),
    4: Code("LA18648-8", "LN", "Proliferative retinopathy"),
}
OEDEMA_RISKS: dict[OedemaRisk | None, Code] = {
    0: private("oedema_risk_0", "No hard exudate"),
    1: private("oedema_risk_1", "Hard exudate beyond one disc diameter of the fovea"),
    2: private("oedema_risk_2", "Hard exudate within one disc diameter of the fovea"),
    None: private("not_assessed", "Not assessed"),
}
PROBABILITIES = {
    "macular_exudate": private("p_macular", "Probability of hard exudate near the fovea"),
    "any_dr": private("p_any_dr", "Probability of any retinopathy"),
    "referable_dr": private("p_referable_dr", "Probability of retinopathy of grade 2 or more"),
    "severe_dr": private("p_severe_dr", "Probability of retinopathy of grade 3 or more"),
    "proliferative_dr": private("p_proliferative", "Probability of proliferative retinopathy"),
    "amd": private("p_amd", "Probability of AMD"),
    "glaucoma": private("p_glaucoma", "Probability of glaucoma"),
    "other_abnormality": private("p_other", "Probability of another disorder"),
}
RIM_WIDTHS = {
    side: private(f"rim_{side}", f"{side.capitalize()} rim width")
    for side in ("inferior", "superior", "nasal", "temporal")
}
SECTIONS = {
    "Impression": IMPRESSION,
    "Recommendation": RECOMMENDATION,
    "Findings": private("findings_text", "Findings"),
    "Comparison": private("comparison_text", "Comparison"),
    "Technique and quality": PROCEDURE_DESCRIPTION,
    "Not assessed": private("gaps_text", "What was not assessed"),
}
LATERALITIES: dict[Eye | None, Code] = {"L": Code("7771000", "SCT", "Left"), "R": Code("24028007", "SCT", "Right")}
EYE_SUMMARIES: dict[Eye | None, Code] = {
    "R": private("right_eye", "Retinal screening of the right eye"),
    "L": private("left_eye", "Retinal screening of the left eye"),
}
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
REASON = private("reason", "Reason for the outcome")
RECALL = private("recall", "Recall interval")
REPORT_STATUS = private("report_status", "Report status")
GRADE = private("icdr_grade", "ICDR retinopathy grade")
MACHINE_GRADE = private("machine_grade", "ICDR grade before the reader's change")
REFERABLE = private("referable", "Referable retinopathy")
VISION_THREATENING = private("vision_threat", "Vision-threatening retinopathy")
PROLIFERATIVE_SIGNS = private("pdr_signs", "Signs of proliferative retinopathy")
OEDEMA_RISK = private("oedema_risk", "Macular oedema risk")
GLAUCOMA_SUSPECT = private("glaucoma_suspect", "Glaucoma suspect")
AMD_SUSPECT = private("amd_suspect", "AMD suspect")
OTHER_DISORDER = private("other_disorder", "Another disorder suspected")
EVIDENCE_AGREES = private("evidence_agrees", "Listed lesions fit the grade")
ISNT = private("isnt", "Rim follows the ISNT rule")
CDR_ASYMMETRY = private("cdr_asymmetry", "Vertical cup to disc ratio, right less left")
MACULA_SEEN = private("macula_seen", "Macula seen well")
ALIGNED = private("aligned", "Aligned with the other visit")
VERDICT = private("verdict", "Reader's verdict")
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
EXUDATE_DIRECTION = private("exudate_trend", "Direction of change in hard exudate area")
CDR_DIRECTION = private("cdr_trend", "Direction of change in vertical cup to disc ratio")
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
MONTHS = Code("mo", "UCUM", "months")
PER_YEAR = Code("/a", "UCUM", "/a")
DISC_DIAMETERS = Code("{disc_diameters}", "UCUM", "disc diameters")
DISC_AREAS = Code("{disc_areas}", "UCUM", "disc areas")
