-- One row per returns source that has returns dated before their orders.
from dated_early
