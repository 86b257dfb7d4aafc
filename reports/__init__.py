"""An assessment in, documents out.

`__init__.pyi` lists the exports. Each is imported on first use, so the receiver loads no model or plot.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
