// A card for each segment of the chosen model.

function smallMatrix(classes, rows) {
  const heading = (scope, text) => element("th", { scope }, text);
  const body = rows.map((row, actual) => {
    const counts = row.slice(0, classes.length);
    const [recall, low, high] = row.slice(classes.length);
    const total = counts.reduce((sum, lines) => sum + lines);
    const cells = counts.map((lines, predicted) => {
      const className = total ? (actual === predicted ? "hit" : "miss") : "quiet";
      return element("td", { className, style: `--share:${lines / total || 0}` }, figure(lines));
    });
    const rate = recall ? [recall, element("small", {}, `${low}–${high}`)] : ["n/a"];
    const ends = [element("td", {}, figure(total)), element("td", {}, ...rate)];
    return element("tr", {}, heading("row", classes[actual]), ...cells, ...ends);
  });
  const axis = element("th", { scope: "colgroup", colSpan: classes.length }, "Predicted");
  const names = ["Actual", ...classes, "total", "recall"].map((name) => heading("col", name));
  const head = [element("tr", {}, element("td", {}), axis), element("tr", {}, ...names)];
  return element("table", {}, element("thead", {}, ...head), element("tbody", {}, ...body));
}

function rivalList(model, best, rivals) {
  const items = rivals.map(([name, outcome, gap]) => {
    const [side, way] = outcome > 0 ? ["better", "less"] : ["worse", "more"];
    const cost = gap ? `, costs ${figure(gap)}% ${way}` : "";
    const finding = outcome ? side + cost : "no clear gap";
    return element("li", {}, element("bdi", {}, name), " ", element("span", {}, finding));
  });
  const verdict = element("b", {}, best === null ? "No clear winner here" : `${best} wins here`);
  const basis = `${model.isAdvised ? ", on the holdout" : ""}. Against ${model.name}:`;
  return element("div", { className: "rivals" }, element("p", {}, verdict, basis), element("ul", {}, ...items));
}

function card(model, [, title, , marks, rows, [lines, ...rates], best, rivals]) {
  const badges = marks.flatMap((mark) => [" ", element("span", { className: `mark ${mark}` }, mark)]);
  const scope = `${model.name} · ${lines}${model.isAdvised ? " · distorted by shown advice" : ""}`;
  const accuracy = rates.length ? `Accuracy ${rates[0]}, baseline ${rates[1]}` : "From returns, so there is no fit row";
  return element(
    "div",
    { className: `card ${marks.join(" ")}` },
    element("h3", {}, element("bdi", {}, title), ...badges),
    element("p", { className: "quiet" }, scope),
    rows.length ? smallMatrix(model.classes, rows) : "",
    rivals.length ? rivalList(model, best, rivals) : element("p", { className: "quiet" }, accuracy),
  );
}

for (const section of document.querySelectorAll("#segments")) {
  const size = matchMedia("(max-width: 44rem)").matches ? 4 : 6;
  const show = pager(section, section.querySelector(".cards"), size, "segment");
  const select = section.querySelector("select");
  const dimensions = new Map([["", "Any"], ...DATA.models.flatMap((model) => model.dimensions)]);
  select.append(...[...dimensions].map(([value, title]) => element("option", { value }, title)));
  bind(section.querySelector("input"), "search", "segments");
  bind(select, "by", "segments");
  drawers.push((view) => {
    const model = DATA.models.find(({ name }) => name === view.model) ?? { cards: [], segments: 0 };
    const dimension = ([at]) => model.dimensions[at][0];
    const chosen = model.cards.filter((one) => !view.by || dimension(one) === view.by);
    const found = search(chosen, view.search ?? "", (one) => {
      const [, title, values, marks] = one;
      const columns = dimension(one).split("+");
      return [`${title} ${values.join(" ")} ${marks}`, values.map((value, at) => [columns[at], value])];
    });
    show(found, (one) => card(model, one), model.segments - model.cards.length);
  });
}
