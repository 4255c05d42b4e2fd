"""Delta and Iceberg tables as their libraries write them, and folders of Hive partitions."""

import json
from datetime import UTC, date, datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog import load_catalog

from fitpipe.core.errors import InputError
from fitpipe.core.frames import stack
from fitpipe.ingest.exports import Export
from fitpipe.sources import lakes, list_units, read_table, read_units
from tests.servers.s3 import BUCKET, s3_server
from tests.sources.reading import configured, written

NOON = datetime(2026, 1, 5, 12, tzinfo=UTC)


def lines(*ids, size="M", category="tops & tees"):
    rows = [{"order_id": id, "line_id": "1", "ordered_at": NOON} for id in ids]
    return pa.Table.from_pylist([row | {"size": size, "category": category} for row in rows])


def units(folder, **source):
    return list_units(*configured(folder, "orders", source))


def read(folder, *columns, **source):
    source, settings = configured(folder, "orders", source)
    batches = read_units(source, list_units(source, settings), settings)
    return stack(batch.rows for batch in batches).select(columns or "order_id").rows()


class Delta:
    def __init__(self, folder, place=None):
        self.place, self.source = place or folder / "orders", {"path": place or "orders"}

    def append(self, rows, **options):
        write_deltalake(self.place, rows, mode="append", partition_by="category", **options)

    def delete(self, where):
        DeltaTable(self.place).delete(where)


class Iceberg:
    def __init__(self, folder, place=None):
        self.options = {
            "uri": f"sqlite:///{folder}/catalog.db",
            "py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO",
        }
        self.catalog, self.source = (
            load_catalog("lake", **self.options),
            {"path": place or "orders"},
        )
        self.catalog.create_namespace("shop")
        self.place = place or str(folder / "orders")
        self.create()

    def create(self):
        self.table = self.catalog.create_table("shop.orders", lines("a").schema, self.place)
        self.append, self.delete = self.table.append, self.table.delete
        with self.table.update_spec() as spec:
            spec.add_identity("category")


@pytest.fixture(params=[Delta, Iceberg])
def kind(request):
    return request.param


def test_a_table_gives_its_current_rows_and_only_a_changed_file_is_new(kind, tmp_path):
    table = kind(tmp_path)
    table.append(lines("a", "b"))
    table.append(lines("c", category="jeans"))
    before = {(unit.name, unit.stamp) for unit in units(tmp_path, path="orders")}
    table.delete("order_id = 'b'")
    table.append(lines("c", size="L", category="coats"))
    after = {(unit.name, unit.stamp) for unit in units(tmp_path, path="orders")}
    assert ["jeans" in name for name, _ in before & after] == [True]
    rows = read(tmp_path, "order_id", "size", "category", "ordered_on", path="orders")
    day = date(2026, 1, 5)
    # In the order of their commits, so that the later version of c wins.
    assert rows == [
        ("c", "M", "jeans", day),
        ("a", "M", "tops & tees", day),
        ("c", "L", "coats", day),
    ]
    assert read_table(tmp_path / "orders", ["order_id"]).height == 3
    assert read(tmp_path / "orders", path=".") == [("c",), ("a",), ("c",)]


def test_a_later_commit_replaces_an_earlier_one_whatever_the_dates(kind, tmp_path):
    table = kind(tmp_path)
    for month in (3, 1):
        table.append(lines("a", category=f"2026-0{month}"))
    first, second = (unit.name for unit in units(tmp_path, path="orders"))
    older, newer = Export.of(first, date(2026, 3, 1)), Export.of(second, date(2026, 1, 1))
    assert "2026-01" in second
    assert older < newer
    assert newer.surely_replaces(older)


def test_no_path_reads_a_tables_files_loose(kind, tmp_path):
    kind(tmp_path).append(lines("a"))
    file = next(tmp_path.rglob("*.parquet")).relative_to(tmp_path)
    for path in ("**/*.parquet", "orders/**/*.parquet", str(file.parent), str(file)):
        with pytest.raises(InputError, match=f"reaches into the {kind.__name__} table"):
            units(tmp_path, path=path)
    assert read(tmp_path, path=".") == [("a",)]


@pytest.mark.parametrize(
    "marker",
    [".hoodie/hoodie.properties", "schema/schema-0", f"ducklake-{'0' * 36}-delete.parquet"],
)
def test_another_table_format_is_refused(tmp_path, marker):
    written(tmp_path, "", f"orders/{marker}")
    pq.write_table(lines("a"), tmp_path / "orders/1.parquet")
    with pytest.raises(InputError, match="which fitpipe does not read"):
        units(tmp_path, path="orders")


def test_a_missing_extra_or_a_damaged_log_is_named(tmp_path, monkeypatch):
    written(tmp_path, "{", "orders/_delta_log/00000000000000000000.json")
    with pytest.raises(InputError, match="deltalake cannot read"):
        units(tmp_path, path="orders")
    monkeypatch.setattr(lakes, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"fitpipe\[delta\]"):
        units(tmp_path, path="orders")


def test_an_emptied_table_has_no_rows(kind, tmp_path):
    table = kind(tmp_path)
    table.append(lines("a"))
    table.delete("order_id = 'a'")
    source, settings = configured(tmp_path, "orders", table.source)
    assert not list(read_units(source, list_units(source, settings), settings))


def commit(folder, version, *actions):
    log = "\n".join(map(json.dumps, actions))
    written(folder, log, f"orders/_delta_log/{version:020}.json")


def test_delta_as_databricks_writes_it(tmp_path):
    """Columns under physical names, INT96 times, a column added later, and a deletion vector."""
    tmp_path /= "Ann's #1 shop, 100%25"
    types = dict.fromkeys(("order_id", "line_id", "size", "category"), "string")
    fields = [
        {
            "name": name,
            "type": type,
            "nullable": True,
            "metadata": {
                "delta.columnMapping.id": number,
                "delta.columnMapping.physicalName": f"col-{name}",
            },
        }
        for number, (name, type) in enumerate((types | {"ordered_at": "timestamp"}).items(), 1)
    ]
    rows = lines(*map(str, range(32))).drop_columns(["size", "category"])
    file = written(tmp_path, "", "orders/x y/1.parquet")
    physical = rows.rename_columns([f"col-{name}" for name in rows.column_names])
    pq.write_table(physical, file, use_deprecated_int96_timestamps=True, store_schema=False)
    features = ["columnMapping", "deletionVectors"]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    protocol |= {"readerFeatures": features, "writerFeatures": features}
    metadata = {
        "id": "orders",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": ["category"],
        "configuration": {"delta.columnMapping.mode": "name"},
    }
    add = {"path": "x%20y/1.parquet", "size": file.stat().st_size, "dataChange": True}
    add |= {"partitionValues": {"col-category": "tops"}, "modificationTime": 1}
    add |= {"stats": '{"numRecords": 32}'}
    commit(tmp_path, 0, {"protocol": protocol}, {"metaData": metadata}, {"add": add})
    [before] = units(tmp_path, path="orders")
    # A bitmap of the rows 1 and 4, in Z85.
    bitmap = "^Bg9^0rr910000000000iXQKl0rr91000315c8Xg0rrl5"
    vector = {"storageType": "i", "pathOrInlineDv": bitmap, "sizeInBytes": 36, "cardinality": 2}
    commit(tmp_path, 1, {"remove": add}, {"add": add | {"deletionVector": vector}})

    assert units(tmp_path, path="orders")[0].stamp != before.stamp
    found = read(tmp_path, "order_id", "category", "size", path="orders")
    assert found == [(str(n), "tops", None) for n in range(32) if n not in (1, 4)]
    late = read(tmp_path, "ordered_at", path="orders", timezone="Asia/Tokyo")
    assert late[0] == (NOON.replace(tzinfo=None),)


def test_an_iceberg_table_is_found_through_its_catalog(tmp_path, monkeypatch):
    lake = Iceberg(tmp_path)
    lake.append(lines("old"))
    first = lake.table.metadata_location
    lake.catalog.drop_table("shop.orders")
    lake.create()
    lake.append(lines("new"))
    with lake.table.update_schema() as schema:
        schema.rename_column("size", "label")
    with pytest.raises(InputError, match="only the catalog knows"):
        units(tmp_path, path="orders")
    with pytest.raises(InputError, match="reaches into"):
        units(tmp_path, path="orders/metadata")
    assert read(tmp_path, path=first) == [("old",)]

    monkeypatch.setenv("CATALOG", lake.options["uri"])
    source = {"uri": "iceberg://lake", "options": {"uri": "${CATALOG}"}}
    given = {"table": "shop.orders", "columns": {"size": "label"}}
    assert read(tmp_path, "order_id", "size", **source, **given) == [("new", "M")]
    with pytest.raises(InputError, match="ordres"):
        units(tmp_path, **source, table="shop.ordres")


@pytest.mark.server
def test_a_table_in_a_bucket(kind, tmp_path, monkeypatch):
    with s3_server() as variables:
        for name, value in (variables | {"AWS_ALLOW_HTTP": "true"}).items():
            monkeypatch.setenv(name, value)
        table = kind(tmp_path, f"s3://{BUCKET}/lake/orders")
        table.append(lines("a", "b"))
        table.delete("order_id = 'b'")
        assert read(tmp_path, "order_id", "category", **table.source) == [("a", "tops & tees")]
        with pytest.raises(InputError, match="reaches into"):
            units(tmp_path, path=f"s3://{BUCKET}/lake/orders/**/*.parquet")


@pytest.mark.parametrize("suffix", ["parquet", "csv", "ndjson"])
def test_a_folders_name_gives_a_partition_column(tmp_path, suffix):
    folders = {
        "a": "cancelled=false/category=tops%2Ftees/size=ignored",
        "b": "cancelled=true/category=__HIVE_DEFAULT_PARTITION__/size=ignored",
    }
    for id, folder in folders.items():
        file = written(tmp_path, "", f"orders/{folder}/0.{suffix}")
        getattr(pl.DataFrame(lines(id)).drop("category"), f"write_{suffix}")(file)
    rows = read(tmp_path, "order_id", "cancelled", "category", "size", path="orders")
    assert rows == [("a", False, "tops/tees", "M"), ("b", True, None, "M")]
    assert read_table(tmp_path / "orders", ["cancelled"]).rows() == [("false",), ("true",)]
