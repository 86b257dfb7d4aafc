from . import froc as froc
from .run import evaluate as evaluate
