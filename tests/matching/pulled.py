"""A test shop's rows in the cache, for tests that need no whole run."""

from fitpipe.core.settings.load import load
from fitpipe.ingest import refresh
from fitpipe.ingest.catalog import Catalog
from fitpipe.matching.scope import Scope
from fitpipe.store import Warehouse
from tests.shop import AS_OF

MARCH = 2026 * 12 + 2


def pulled(shop, as_of=AS_OF):
    settings = load(shop.config)
    warehouse = Warehouse(settings)
    catalog = refresh(warehouse, settings, settings.sources.every(), Catalog())
    return Scope(warehouse, catalog, settings.method(), as_of)
