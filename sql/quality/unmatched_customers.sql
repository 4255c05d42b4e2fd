-- One row per period, if there is a customers source.
from lookup_joins where kind = 'customers'
