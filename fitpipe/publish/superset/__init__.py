"""Turn `dashboard.toml` and the views' definitions into a bundle that Superset imports."""

import json
import tomllib
from io import BytesIO
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5
from zipfile import ZipFile

from fitpipe.core.database import quoted
from fitpipe.core.views import views
from fitpipe.publish.superset.connection import Connection

Asset = dict[str, Any]
FOLDER = "fitpipe"


def bundle(connection: Connection) -> bytes:
    """A ZIP file of YAML files, which JSON is too."""
    with ZipFile(buffer := BytesIO(), "w") as archive:
        for name, asset in assets(connection).items():
            text = json.dumps({"version": "1.0.0"} | asset, indent=2, ensure_ascii=False)
            archive.writestr(f"{FOLDER}/{name}.yaml", text)
    return buffer.getvalue()


def assets(connection: Connection) -> dict[str, Asset]:
    """Superset knows each by its UUID. Those here follow from the connection and the definition, so
    a second import adds nothing, and another shop's or another version's replaces nothing."""
    plan = tomllib.loads(Path(__file__).with_name("dashboard.toml").read_text(encoding="utf-8"))
    database = uuid5(NAMESPACE_URL, json.dumps([connection, plan]))

    # An import overwrites a connection of the same name, and may refuse a dataset of one.
    suffix = database.hex[:8]

    def identified(kind: str, name: str, asset: Asset) -> Asset:
        return asset | {"uuid": str(uuid5(database, f"{kind}/{name}"))}

    datasets = {
        name: identified("datasets", name, _dataset(name, own, plan["columns"], connection.schema))
        | {"table_name": f"{name}_{suffix}", "database_uuid": str(database)}
        for name, own in plan["datasets"].items()
    }
    charts = {
        name: identified("charts", name, _chart(name, own, plan["defaults"], datasets))
        for name, own in plan["charts"].items()
    }
    return {
        "metadata": {"type": "Dashboard"},
        "databases/fitpipe": {
            "database_name": f"fitpipe_{suffix}",
            "sqlalchemy_uri": connection.uri,
            "uuid": str(database),
            "allow_dml": False,
            "allow_csv_upload": False,
            "expose_in_sqllab": False,
            "extra": {},
        },
        **{f"datasets/fitpipe/{view}": dataset for view, dataset in datasets.items()},
        **{f"charts/{number}": chart for number, chart in enumerate(charts.values())},
        "dashboards/fitpipe": identified("dashboards", "fit", _dashboard(plan, datasets, charts)),
    }


def _dataset(name: str, own: Asset, phrases: dict[str, str], schema: str) -> Asset:
    view = views()[own.get("view", name)]
    stored = [
        {
            "column_name": column.name,
            "type": column.type.upper(),
            "description": column.doc,
            "is_dttm": column.type == "date",
        }
        for column in view.columns
        if column.name in own.get("only", view.schema)
    ]
    calculated = [
        {"column_name": column, "type": "TEXT", "expression": expression.format_map(phrases)}
        for column, expression in own.get("columns", {}).items()
    ]
    return {
        "description": view.doc,
        "schema": schema,
        "sql": own.get("sql", "select * from {view}").format(view=f"{quoted(schema)}.{view.name}"),
        "columns": [*stored, *calculated],
        "metrics": [
            {"metric_name": metric, "expression": expression, "d3format": form}
            for metric, (expression, form) in own["metrics"].items()
        ],
    }


def _chart(name: str, own: Asset, defaults: dict[str, Asset], datasets: dict[str, Asset]) -> Asset:
    return {
        "slice_name": name,
        "description": own["description"],
        "viz_type": own["type"],
        "dataset_uuid": datasets[own["view"]]["uuid"],
        "params": {"viz_type": own["type"]} | defaults[own["type"]] | own["params"],
    }


def _dashboard(plan: Asset, datasets: dict[str, Asset], charts: dict[str, Asset]) -> Asset:
    numbers = {name: number for number, name in enumerate(charts, start=1)}
    position: Asset = {"DASHBOARD_VERSION_KEY": "v2"}

    def place(key: str, parent: str | None, **meta: object) -> None:
        parents = [*position[parent]["parents"], parent] if parent else []
        kind = key.replace("_", "-").partition("-")[0]
        position[key] = {"id": key, "type": kind, "children": [], "parents": parents, "meta": meta}
        if parent:
            position[parent]["children"].append(key)

    place("ROOT_ID", None)
    place("GRID_ID", "ROOT_ID")
    place("ROW-note", "GRID_ID", background="BACKGROUND_TRANSPARENT")
    place("MARKDOWN-note", "ROW-note", code=plan["note"], width=12, height=11)
    for index, row in enumerate(plan["rows"]):
        place(f"ROW-{index}", "GRID_ID", background="BACKGROUND_TRANSPARENT")
        for name, width in row["charts"].items():
            chart = {"chartId": numbers[name], "uuid": charts[name]["uuid"], "sliceName": name}
            place(
                f"CHART-{numbers[name]}", f"ROW-{index}", **chart, width=width, height=row["height"]
            )
    own = plan["filter"]
    unfiltered = [number for name, number in numbers.items() if name not in own["charts"]]
    target = {"datasetUuid": datasets[own["dataset"]]["uuid"], "column": {"name": own["column"]}}
    model_filter = {
        "id": "NATIVE_FILTER-model",
        "type": "NATIVE_FILTER",
        "name": "Model",
        "filterType": "filter_select",
        "targets": [target],
        "scope": {"rootPath": ["ROOT_ID"], "excluded": unfiltered},
        "controlValues": {"multiSelect": True, "defaultToFirstItem": True, "sortAscending": True},
        "sortMetric": own["first_by"],
        "requiredFirst": True,
        "defaultDataMask": {"extraFormData": {}, "filterState": {}, "ownState": {}},
        "cascadeParentIds": [],
    }
    return {
        "dashboard_title": plan["title"],
        "published": True,
        "position": position,
        "metadata": {
            "native_filter_configuration": [model_filter],
            "filter_bar_orientation": "HORIZONTAL",
            "cross_filters_enabled": False,
        },
    }
