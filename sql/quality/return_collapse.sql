-- One row per channel and run of weeks with far fewer returns than usual.
from low_weeks where not at_gap
