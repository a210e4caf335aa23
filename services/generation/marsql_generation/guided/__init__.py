"""All that props up a model too small to follow the papers' formats. See `drivers.py`."""
