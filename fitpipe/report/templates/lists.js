"use strict";
// What the two searchable lists share. Users' text reaches the page only through append(), which
// never reads it as markup.

const DATA = JSON.parse(document.querySelector("#data").textContent);
const figure = new Intl.NumberFormat("en-US").format;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Without case or accents.
function folded(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().trim();
}

// Near enough that "dresses" finds "dress", and "hoodies" finds "hoodie".
function singular(word) {
  if (word.length < 4) return word;
  return word.replace(/(ss|x|ch|sh)es$/, "$1").replace(/([^s])s$/, "$1").replace(/ie$/, "y");
}

function words(text) {
  // Chinese and Japanese have no spaces, so each character is a word.
  const found = folded(text).match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}\p{N}]+/gu);
  return (found ?? [folded(text)]).filter(Boolean).map(singular);
}

// The items that have every word of the query, and every `column = value` in it. Only if there is
// none does the start of a word count, so "men" never finds "women", nor "size = S" other sizes.
// `describe` gives an item's text, and its [column, value] pairs.
function search(items, query, describe) {
  const clauses = query.split(/,\s|\s\/\s/).map((clause) => clause.match(/^([^=<>]+)=(.*)$/) ?? clause);
  const loose = clauses.filter((clause) => typeof clause === "string").flatMap(words);
  const named = clauses.filter(Array.isArray).map(([, column, value]) => [words(column).join(" "), value]);
  if (!loose.length && !named.length) return items;
  const matching = (same) =>
    items.filter((item) => {
      const [text, pairs] = describe(item);
      item.words ??= words(text);
      const has = ([column, value]) =>
        pairs.some(
          ([own, given]) =>
            words(own).join(" ").startsWith(column) && same(singular(folded(given)), singular(folded(value))),
        );
      return loose.every((word) => item.words.some((own) => same(own, word))) && named.every(has);
    });
  const whole = matching((own, sought) => own === sought);
  return whole.length ? whole : matching((own, sought) => own.startsWith(sought));
}

// Gives a function that draws the first page of some items into `holder`.
function pager(section, holder, size, noun) {
  const [status, more] = section.querySelectorAll(".more > *");
  section.querySelector("search").hidden = false;
  return function show(items, draw, leftOut, limit = size) {
    const shown = items.slice(0, limit);
    holder.replaceChildren(...shown.map(draw));
    status.textContent = items.length
      ? `Showing ${figure(shown.length)} of ${figure(items.length)}.`
      : `No ${noun} matches.`;
    if (leftOut) status.append(` Left out of this page: the ${figure(leftOut)} ${noun}s that come last.`);
    more.hidden = shown.length === items.length;
    more.onclick = () => show(items, draw, leftOut, limit + 2 * size);
  };
}

// Each is called with the view whenever that changes. address.js keeps the view.
const drawers = [];

// Keeps a control and one of the view's keys the same.
function bind(control, key, section) {
  control.addEventListener("input", () => go({ [key]: control.value, section }, control.type === "search"));
  drawers.push((view) => {
    if (control.value !== (view[key] ?? "")) control.value = view[key] ?? "";
  });
}
