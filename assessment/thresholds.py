"""Every threshold of an assessment: those that were chosen with the models, and the clinical ones."""

from dataclasses import dataclass

from analysis import Risks, RiskThresholds, chosen


@dataclass(frozen=True)
class Thresholds(RiskThresholds):
    vertical_cdr: float = 0.7
    cdr_asymmetry: float = 0.2
    glaucoma_with_cup: float = chosen("graders")["glaucoma_with_cup"]
    """The glaucoma risk that both cup rules need, since a cup is overstated in one healthy eye in ten."""
    formation_per_year: float = 2
    routine_recall_months: int = 12
    early_recall_months: int = 6

    def bears_out_cup(self, risks: Risks) -> bool:
        return risks.glaucoma >= self.glaucoma_with_cup


DEFAULT_THRESHOLDS = Thresholds()
