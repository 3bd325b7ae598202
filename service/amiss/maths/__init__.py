"""Arrays in, arrays out. No I/O and no clock; seeds are arguments.

`densities` are the families of distributions. A `model` is one of them with its calibration, and `training` makes one
from records. The `detector` of streams and `isodata` stand apart from those three.
"""
