from . import findings as findings
from .arrays import Array as Array, Floats as Floats, Image as Image, Mask as Mask, Points as Points
from .camera import (
    Cameras as Cameras,
    find_dirt as find_dirt,
    without_dirt as without_dirt,
    witnesses_among as witnesses_among,
)
from .change.comparison import compare as compare
from .change.detections import lesion_views as lesion_views
from .change.findings import (
    Change as Change,
    Comparison as Comparison,
    Place as Place,
    Shift as Shift,
    Turnover as Turnover,
)
from .dirt import Dirt as Dirt
from .examination import examine as examine, method_version as method_version
from .findings import (
    LESION_KINDS as LESION_KINDS,
    MASK_KINDS as MASK_KINDS,
    RED_LESIONS as RED_LESIONS,
    Defect as Defect,
    Disc as Disc,
    Eye as Eye,
    FieldCentre as FieldCentre,
    Lesion as Lesion,
    LesionKind as LesionKind,
    MaskKind as MaskKind,
    Method as Method,
    Photo as Photo,
    Quadrant as Quadrant,
    Rim as Rim,
    Structure as Structure,
    grade_with as grade_with,
    is_macular_exudate as is_macular_exudate,
)
from .imaging.field import WORKING_SIZE as WORKING_SIZE, Frame as Frame, find_frame as find_frame
from .inference import release_buffers as release_buffers
from .lesions.position import position_lesion as position_lesion
from .manifest import MODELS_VARIABLE as MODELS_VARIABLE, chosen as chosen
from .registration.link import Link as Link, find_link as find_link
from .registration.mismatch import NoMatch as NoMatch
from .registration.montage import Montage as Montage
from .registration.mosaic import Links as Links, Mosaic as Mosaic, best_first as best_first, same_eye as same_eye
from .registration.refinement import Relief as Relief
from .registration.transform import Transform as Transform, register as register, survey as survey
from .registration.warp import cell_centres as cell_centres
from .risks import (
    CHOSEN_THRESHOLDS as CHOSEN_THRESHOLDS,
    Grade as Grade,
    Risks as Risks,
    RiskThresholds as RiskThresholds,
)
from .storage import dump_photo as dump_photo, load_photo as load_photo
from .whole_eye import read_fields as read_fields
