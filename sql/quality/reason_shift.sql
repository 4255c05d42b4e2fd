-- One row per channel and reason.
from shifts where share_of = 'reason'
