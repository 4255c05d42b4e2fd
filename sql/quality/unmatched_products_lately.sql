-- One row per period, if there is a products source.
from lookup_joins where kind = 'products'
