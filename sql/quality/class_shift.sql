-- One row per channel and class.
from shifts where share_of = 'class'
