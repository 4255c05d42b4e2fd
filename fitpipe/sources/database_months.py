"""Split a table by month, in SQL that any database takes."""

from dataclasses import dataclass

from fitpipe.sources.database_dialects import Dialect

# The unit of rows whose date gives no month. It sorts first, so a dated version wins a tie.
_UNDATED = "(no month)"


@dataclass(frozen=True)
class Months:
    """SQL that splits rows by the month of one column. The filters can use its index."""

    dialect: Dialect
    header: str
    is_text: bool

    @property
    def column(self) -> str:
        name = self.dialect.name(self.header)
        return name if self.is_text else self.dialect.as_day.format(name)

    @property
    def has_month(self) -> str:
        if self.is_text:
            return f"{self.column} like '____-__-%'"
        return f"{self.column} >= '1900-01-01' and {self.column} < '9000-01-01'"

    @property
    def month(self) -> str:
        if self.is_text:
            return f"case when {self.has_month} then substr({self.column}, 1, 7) else '' end"
        number = f"extract(year from {self.column}) * 100 + extract(month from {self.column})"
        return f"case when {self.has_month} then cast({number} as integer) else 0 end"

    def name(self, month: str | int) -> str:
        if not month:
            return _UNDATED
        return month if isinstance(month, str) else f"{month // 100:.0f}-{month % 100:02.0f}"

    def filter(self, name: str) -> str:
        if name == _UNDATED:
            return f"{self.column} is null or not ({self.has_month})"
        if self.is_text:
            return (
                f"{self.has_month} and substr({self.column}, 1, 7) = {self.dialect.literal(name)}"
            )
        year, month = map(int, name.split("-"))
        end = f"{year + month // 12}-{month % 12 + 1:02}"
        return f"{self.column} >= '{name}-01' and {self.column} < '{end}-01'"
