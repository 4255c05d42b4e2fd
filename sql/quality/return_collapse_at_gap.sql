-- One row per channel and run of low weeks whose returns were due while a feed was silent.
from low_weeks where at_gap
