"""The clinical layer: a visit, its prior, grades, triage and corrections.

`__init__.pyi` lists the exports. Each is imported on first use, so the receiver loads no model or plot.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
