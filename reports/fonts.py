"""The typeface of the PDF and the overlays: DejaVu Sans, which comes with Matplotlib."""

from importlib.metadata import distribution
from pathlib import Path

FOLDER = Path(str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf")))
REGULAR, BOLD = FOLDER / "DejaVuSans.ttf", FOLDER / "DejaVuSans-Bold.ttf"
