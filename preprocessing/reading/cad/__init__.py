"""CAD formats, which hold exact surfaces. Open CASCADE reads them and cuts them into triangles."""

import gc

# The binding makes thousands of classes. Garbage collections meanwhile add a quarter to its import time.
_was_enabled = gc.isenabled()
gc.disable()
try:
    import OCP  # noqa: F401
finally:
    if _was_enabled:
        gc.enable()
