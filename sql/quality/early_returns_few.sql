-- The same, where swapping day and month would mend most: even a few are then worth a warning.
from dated_early where swappable >= early / 2
