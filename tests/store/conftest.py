import shutil

import pytest

from tests.shop import Shop, day, line, returned, said


def write_shop(folder):
    ids = [str(n) for n in range(20)]
    return Shop(
        folder,
        orders=[line(n, ordered_at=day(int(n))) for n in ids],
        returns=[returned(n) for n in ids[:5]],
        predictions=[said(n) for n in ids],
    )


@pytest.fixture(scope="session")
def published_warehouse(tmp_path_factory):
    shop = write_shop(tmp_path_factory.mktemp("published"))
    shop.run()
    return shop.folder / "warehouse"


@pytest.fixture
def new_shop(tmp_path):
    return write_shop(tmp_path)


@pytest.fixture
def shop(new_shop, published_warehouse):
    """Twenty lines, five of them too small, published once."""
    shutil.copytree(published_warehouse, new_shop.folder / "warehouse", symlinks=True)
    return new_shop
