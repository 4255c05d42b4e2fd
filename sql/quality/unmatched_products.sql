-- One row, if there is a products source.
from lookup_joins where kind = 'products' and period = 'all'
