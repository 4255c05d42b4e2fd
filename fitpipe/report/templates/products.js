// The products, which a column's heading sorts.

function productRow([id, category, finding, small, large, extra, lines, usualSmall, usualLarge]) {
  const share = (points) => (points === null ? "n/a" : `${points.toFixed(1)}%`);
  const rate = (own, usual) => [share(own), " ", element("small", {}, `usual ${share(usual)}`)];
  const flag = element("span", { className: finding.startsWith("runs") ? "flag" : "quiet" }, finding);
  const cells = [[category], [flag], rate(small, usualSmall), rate(large, usualLarge), [figure(extra)], [figure(lines)]];
  return element("tr", {}, element("th", { scope: "row" }, id), ...cells.map((parts) => element("td", {}, ...parts)));
}

for (const section of document.querySelectorAll("#products")) {
  const TEXT_COLUMNS = 3;
  const show = pager(section, section.querySelector("tbody"), 10, "product");
  const buttons = [...section.querySelectorAll("th button")];
  const byText = new Intl.Collator("en", { numeric: true }).compare;
  bind(section.querySelector("input"), "product", "products");
  drawers.push((view) => {
    // A minus sign before the column's name means descending.
    const isDescending = view.sort?.startsWith("-");
    const column = buttons.findIndex(({ value }) => value === view.sort?.replace(/^-/, ""));
    buttons.forEach((button, at) => {
      const descends = at === column ? !isDescending : at >= TEXT_COLUMNS;
      button.onclick = () => go({ sort: (descends ? "-" : "") + button.value, section: "products" });
      button.parentNode.ariaSort = at === column ? (isDescending ? "descending" : "ascending") : null;
    });
    const found = search(DATA.products, view.product ?? "", ([id, category, finding]) => [
      `${id} ${category} ${finding}`,
      Object.entries({ product: id, category, finding }),
    ]);
    const order = column < TEXT_COLUMNS ? byText : (a, b) => a - b;
    const sorted = column < 0 ? found : found.toSorted((a, b) => order(a[column], b[column]) * (isDescending ? -1 : 1));
    show(sorted, productRow, DATA.productCount - DATA.products.length);
  });
}
