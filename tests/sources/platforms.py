"""A simulated shop's orders and returns, written as each platform exports them."""

import json

import polars as pl
from polars import col, lit

ISO = "%Y-%m-%dT%H:%M:%S+00:00"
SHOPIFY_ENUM = {
    "Too small": "SIZE_TOO_SMALL",
    "Too large": "SIZE_TOO_LARGE",
    "Changed my mind": "UNWANTED",
    "Style": "STYLE",
    "Color": "COLOR",
    "Damaged": "DEFECTIVE",
    "Wrong item": "WRONG_ITEM",
}
SHOPIFY_DEFINITIONS = {
    "Too large": "Too big",
    "Damaged": "Damaged or defective",
    "Wrong item": "Received the wrong item",
}
AMAZON = {
    "Too small": "APPAREL_TOO_SMALL",
    "Too large": "AMZ-PG-APP-TOO-LARGE",
    "Changed my mind": "CR-UNWANTED_ITEM",
    "Style": "APPAREL_STYLE",
    "Color": "DID_NOT_LIKE_COLOR",
    "Damaged": "CR-DEFECTIVE",
    "Wrong item": "SWITCHEROO",
    "Fit": "POOR_FIT",
}
ZALANDO = {"Too small": 3, "Too large": 2, "Damaged": 10, "Wrong item": 9}
ZALANDO |= dict.fromkeys(("Changed my mind", "Style", "Color"), 1)


def gid(kind, number):
    return f"gid://shopify/{kind}/{number}"


def write_lines(file, records):
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


def shopify_bulk(file, orders, returns, *, definitions):
    records = []
    for (order,), lines in orders.group_by("order_id", maintain_order=True):
        created = f"{lines['ordered_at'][0]:%Y-%m-%dT%H:%M:%SZ}"
        records.append({"id": gid("Order", order), "createdAt": created, "sourceName": "web"})
        records += [
            {
                "id": gid("LineItem", line["line_id"]),
                "sku": line["sku"],
                "quantity": 1,
                "unfulfilledQuantity": 0,
                "variantTitle": f"Black / {line['size']}",
                "product": {"id": gid("Product", line["product_id"])},
                "__parentId": gid("Order", order),
            }
            for line in lines.iter_rows(named=True)
        ]
    for number, back in enumerate(returns.iter_rows(named=True)):
        product, parent = {"id": gid("Product", back["product_id"])}, gid("Return", number)
        line = {"id": gid("LineItem", back["line_id"]), "sku": back["sku"], "product": product}
        name = SHOPIFY_DEFINITIONS.get(back["reason"], back["reason"] or "Unknown")
        reason = {"returnReasonDefinition": {"name": name}}
        if not definitions:
            reason = {"returnReason": SHOPIFY_ENUM.get(back["reason"], "UNKNOWN")}
        records += [
            {
                "id": parent,
                "status": "CLOSED",
                "createdAt": f"{back['returned_at']:%Y-%m-%dT%H:%M:%SZ}",
                "__parentId": gid("Order", back["order_id"]),
            },
            {
                "id": gid("ReturnLineItem", number),
                "customerNote": back["comment"],
                "returnReasonNote": "",
                "fulfillmentLineItem": {"lineItem": line},
                "__parentId": parent,
                **reason,
            },
        ]
        if back["exchange_size"]:
            sent = {"variantTitle": f"Black / {back['exchange_size']}", "product": product}
            records.append(
                {"id": gid("ExchangeLineItem", number), "lineItems": [sent], "__parentId": parent}
            )
    return write_lines(file, records)


def shopify_csv(file, orders):
    first = pl.when(col("order_id").is_first_distinct())
    berlin = col("ordered_at").dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin")
    columns = {
        "Name": "#" + col("order_id"),
        "Created at": berlin.dt.strftime("%Y-%m-%d %H:%M:%S %z"),
        "Lineitem name": pl.format("Style {} - {} / Black", "product_id", "size"),
        "Lineitem sku": col("sku"),
        "Lineitem fulfillment status": lit("fulfilled"),
        "Id": first.then("order_id"),
        "Source": first.then(lit("web")),
    }
    orders.select(**columns).write_csv(file)


def loop(file, returns):
    def record(number, back):
        product, size = back["product_id"], back["exchange_size"]
        item = {
            "provider_line_item_id": back["line_id"],
            "product_id": product,
            "sku": back["sku"],
            "exchange_variant": "9" if size else "",
            "return_reason": back["reason"],
            "return_comment": back["comment"],
        }
        sent = {"product_id": product, "variant_id": "9", "title": f"Style - {size} / Black"}
        return {
            "id": str(number),
            "state": "closed",
            "created_at": back["returned_at"].strftime(ISO),
            "order_id": "Loop's own",
            "provider_order_id": back["order_id"],
            "line_items": [item, item],
            "exchanges": [sent] if size else [],
        }

    records = [record(*numbered) for numbered in enumerate(returns.iter_rows(named=True))]
    file.write_text(json.dumps({"returns": records, "nextPageUrl": None}, indent=1))


def woocommerce(folder, orders, returns):
    def item(line):
        size = {"key": "pa_size", "value": "a-slug", "display_value": line["size"]}
        ids = {"id": line["line_id"], "product_id": line["product_id"], "sku": line["sku"]}
        return ids | {"name": "Style", "meta_data": [{"key": "_stock", "value": {"a": 1}}, size]}

    def refund(number, back):
        of_line = [{"key": "_refunded_item_id", "value": back["line_id"]}]
        return {
            "id": number,
            "parent_id": back["order_id"],
            "date_created_gmt": f"{back['returned_at']:%Y-%m-%dT%H:%M:%S}",
            "amount": "9.00",
            "reason": back["comment"] or "",
            "line_items": [{"id": number, "sku": "", "quantity": -1, "meta_data": of_line}],
        }

    sold = [
        {
            "id": order,
            "status": "completed",
            "customer_id": 0,
            "date_created_gmt": f"{lines['ordered_at'][0]:%Y-%m-%dT%H:%M:%S}",
            "line_items": [item(line) for line in lines.iter_rows(named=True)],
        }
        for (order,), lines in orders.group_by("order_id", maintain_order=True)
    ]
    refunds = [refund(*numbered) for numbered in enumerate(returns.iter_rows(named=True))]
    (folder / "a.json").write_text(json.dumps(sold[:100]) + json.dumps(sold[100:]))
    (folder / "b.json").write_text(json.dumps(refunds))


def magento(folder, orders, returns):
    parents = {line: 2 * number for number, line in enumerate(orders["line_id"])}

    def items(line):
        at = parents[line["line_id"]]
        both = {"sku": line["sku"], "qty_ordered": 1, "qty_canceled": 0, "qty_refunded": 0}
        parent = {"item_id": at, "product_type": "configurable", "product_id": line["product_id"]}
        child = {"item_id": at + 1, "parent_item_id": at, "product_type": "simple"}
        yield both | parent | {"name": "V-Tee", "qty_shipped": 1}
        yield both | child | {"name": f"V-Tee-{line['size']}-Black", "product_id": line["sku"]}

    def memo(number, back):
        at = parents[back["line_id"]]
        return {
            "entity_id": number,
            "order_id": back["order_id"],
            "state": 2,
            "adjustment": 0,
            "created_at": f"{back['returned_at']:%Y-%m-%d %H:%M:%S}",
            "items": [{"order_item_id": n, "sku": back["sku"], "qty": 1} for n in (at, at + 1)],
            "comments": [{"comment": back["comment"]}] if back["comment"] else [],
        }

    sold = [
        {
            "entity_id": order,
            "state": "complete",
            "status": "complete",
            "created_at": f"{lines['ordered_at'][0]:%Y-%m-%d %H:%M:%S}",
            "items": [item for line in lines.iter_rows(named=True) for item in items(line)],
        }
        for (order,), lines in orders.group_by("order_id", maintain_order=True)
    ]
    memos = [memo(*numbered) for numbered in enumerate(returns.iter_rows(named=True))]
    for name, listed in {"a.json": sold, "b.json": memos}.items():
        (folder / name).write_text(json.dumps({"items": listed, "total_count": len(listed)}))


def _report(file, rows, columns):
    text = rows.select(**columns).write_csv(separator="\t", quote_style="never")
    file.write_bytes(text.encode("cp1252"))


def amazon_orders(file, orders):
    columns = {
        "amazon-order-id": col("order_id"),
        "purchase-date": col("ordered_at").dt.strftime(ISO),
        "order-status": lit("Shipped"),
        "fulfillment-channel": lit("Amazon"),
        "sales-channel": lit("Amazon.de"),
        "product-name": pl.format('"Café {} (Black, {})', "product_id", "size"),
        "sku": col("sku"),
        "item-status": lit("Shipped"),
    }
    _report(file, orders, columns)


def amazon_fba_returns(file, returns):
    columns = {
        "return-date": col("returned_at").dt.strftime(ISO),
        "order-id": col("order_id"),
        "sku": col("sku"),
        "fnsku": lit("X001"),
        "reason": col("reason").replace_strict(AMAZON, default="NO_REASON_GIVEN"),
        "license-plate-number": "LPN" + col("line_id"),
        "customer-comments": col("comment"),
    }
    _report(file, returns, columns)


def amazon_seller_returns(file, returns):
    columns = {
        "Order ID": col("order_id"),
        "Return request date": col("returned_at").dt.strftime("%d-%b-%Y"),
        "Return request status": lit("Approved"),
        "Amazon RMA ID": "RMA" + col("line_id"),
        "Merchant SKU": col("sku"),
        "Return Reason": col("reason").replace_strict(AMAZON, default="CR-NO_REASON_GIVEN"),
    }
    _report(file, returns, columns)


def zalando(file, returns):
    code = col("reason").replace_strict(ZALANDO, default=0)
    returns.with_columns(reason=code).write_csv(file)
