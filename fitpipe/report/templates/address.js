// The address holds the view, such as #model=v1&section=segments&search=jeans, and the page is
// drawn from the address alone.

const byModel = [...document.querySelectorAll("[data-model]")];
const MODELS = [...new Set(byModel.map((part) => part.dataset.model))];
const links = document.querySelectorAll("[data-section]");
const picker = document.querySelector("#picker");

function currentView() {
  const hash = location.hash.slice(1);
  // Without a script, a link names only its section.
  const given = hash.includes("=") ? Object.fromEntries(new URLSearchParams(hash)) : { section: hash };
  return { ...given, model: given.model || MODELS[0] };
}

function address(changes) {
  const { model, section, ...rest } = { ...currentView(), ...changes };
  return `#${new URLSearchParams(Object.entries({ model, section, ...rest }).filter(([, value]) => value))}`;
}

function draw() {
  const asked = currentView().model;
  const view = { ...currentView(), model: MODELS.includes(asked) ? asked : MODELS[0] };
  for (const part of byModel) part.hidden = part.dataset.model !== view.model;
  for (const link of links) link.href = address({ section: link.dataset.section });
  for (const notice of document.querySelectorAll("#unknown")) {
    notice.hidden = !view.model || asked === view.model;
    notice.textContent = `This report has no model named ${asked}, so it shows ${view.model}.`;
  }
  document.documentElement.style.setProperty("--model", `"${view.model ? CSS.escape(`Model: ${view.model}`) : ""}"`);
  for (const drawer of drawers) drawer(view);
}

// Typing replaces the last step of the history, once that step is in the same section.
function go(changes, isTyping = false) {
  const replaces = isTyping && changes.section === currentView().section;
  history[replaces ? "replaceState" : "pushState"](null, "", address(changes));
  draw();
}

function arrive() {
  history.replaceState(null, "", address({}));
  draw();
  document.getElementById(currentView().section)?.scrollIntoView();
}

// The reader stays at the same place in the section that is under the toolbar.
function switchModel(model) {
  const edge = picker.parentNode.getBoundingClientRect().bottom;
  const sections = [...document.querySelectorAll("section")];
  const isStuck = picker.parentNode.getBoundingClientRect().top < 1;
  const here = isStuck ? sections.findLast((one) => one.getBoundingClientRect().top < edge + 80) : null;
  const asked = document.getElementById(currentView().section);
  const { top = innerHeight, bottom } = asked?.getBoundingClientRect() ?? {};
  const place = top < innerHeight && bottom > edge + 80 ? asked : here;
  const before = place?.getBoundingClientRect().top;
  go({ model, section: place?.id });
  if (place) scrollBy(0, place.getBoundingClientRect().top - before);
}

if (picker) {
  const select = picker.querySelector("select");
  picker.hidden = false;
  select.addEventListener("change", () => switchModel(select.value));
  drawers.push((view) => (select.value = view.model));
}
for (const link of links) {
  // A link to the address that is already open fires no hashchange.
  link.addEventListener("click", () => link.href === location.href && arrive());
}
addEventListener("hashchange", arrive);
arrive();
