"""The customers, orders and sessions that were erased, as salted digests of their ids."""

import secrets
import threading
from collections.abc import Iterable
from typing import Self

import polars as pl
from pydantic import BaseModel, Field

from fitpipe.core.database import connect
from fitpipe.core.frames import present
from fitpipe.store.kept import read_kept, write_kept
from fitpipe.store.warehouse import Warehouse

IDS = ("customer_id", "order_id", "session_id")
_SAVING = threading.Lock()


class Forgotten(BaseModel):
    salt: str = Field(default_factory=lambda: secrets.token_hex(8))
    digests: dict[str, list[str]] = {}  # by the name of the id's column

    @classmethod
    def load(cls, warehouse: Warehouse) -> Self:
        return read_kept(cls, warehouse.forgotten) or cls()

    def save(self, warehouse: Warehouse) -> None:
        """Add these to the stored ones. Several threads of one pull may each find some."""
        with _SAVING:
            for column, digests in self.load(warehouse).digests.items():
                self._add_digests(column, digests)
            write_kept(warehouse.forgotten, self.model_dump())

    def add(self, column: str, ids: pl.Series) -> bool:
        """Gives whether any of them was new."""
        before = len(self.digests.get(column, ()))
        self._add_digests(column, self._digested(ids)["digest"])
        return len(self.digests[column]) > before

    def add_orders_of_customers(self, rows: pl.DataFrame) -> bool:
        """Returns and predictions often name only the order or the session."""
        if "customer_id" not in rows or "order_id" not in rows:
            return False
        theirs = rows.filter(self.names(rows.select("customer_id")))
        columns = present(theirs, "order_id", "session_id") if theirs.height else []
        return sum(self.add(column, theirs[column]) for column in columns) > 0

    def names(self, rows: pl.DataFrame) -> pl.Series:
        """Whether each row has a forgotten id."""
        is_named, is_anonymous = (
            pl.repeat(flag, rows.height, eager=True) for flag in (False, True)
        )
        for column in present(rows, *IDS):
            if digests := self.digests.get(column):
                ids = self._digested(rows[column], digests)["id"]
                has_id = rows[column].cast(pl.String).is_in(ids.implode()).fill_null(False)
                # People share sessions, as at a till, so one decides only where no other id does.
                is_named |= has_id & is_anonymous if column == "session_id" else has_id
            is_anonymous &= rows[column].is_null()
        return is_named

    def _add_digests(self, column: str, digests: Iterable[str]) -> None:
        self.digests[column] = sorted({*self.digests.get(column, ()), *digests})

    def _digested(self, ids: pl.Series, among: list[str] | None = None) -> pl.DataFrame:
        """The distinct ids with their digests; all, or those whose digest is among some."""
        with connect() as database:
            database.register("ids", ids.cast(pl.String).drop_nulls().unique().to_frame("id"))
            select = "select id, sha256($salt || id) as digest from ids"
            if among is not None:
                database.register("among", pl.DataFrame({"digest": among}))
                select = f"from ({select}) semi join among using (digest)"
            return pl.DataFrame(database.sql(select, params={"salt": self.salt}).to_arrow_table())
