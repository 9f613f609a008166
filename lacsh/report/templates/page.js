// Sorts and searches the ranking, and opens a row's breakdown. Names only ever pass through textContent.
"use strict";

const FIRST_ROWS = 20;
const MOST_FOUND = 100;
const [table, search, shown, more] = ["ranks", "search", "shown", "more"].map((id) => document.getElementById(id));
const details = JSON.parse(document.getElementById("details").textContent);
const body = table.tBodies[0];
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const units = [...body.rows].map((row, place) => {
  const name = row.querySelector("bdi").textContent;
  return { row, place, name, words: folded(`${name} ${row.dataset.words}`), detail: null };
});
const collator = new Intl.Collator(undefined, { numeric: true });
let order = units;
let everyRow = units.length <= 1.5 * FIRST_ROWS;

function refresh() {
  const terms = folded(search.value).split(/\s+/);
  let found = 0;
  for (const unit of order) {
    const matches = terms.every((term) => unit.words.includes(term));
    found += matches;
    unit.row.hidden = !matches || (!everyRow && found > FIRST_ROWS);
    if (unit.detail) unit.detail.hidden = unit.row.hidden;
  }
  more.hidden = everyRow || found <= FIRST_ROWS;
  more.textContent = `Show all ${found.toLocaleString("en")}`;
  shown.textContent = search.value ? `${found} of ${units.length} match` : "";
}

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const keys = units.map(({ row }) => {
    const cell = row.cells[heading.cellIndex];
    return cell.dataset.value ?? cell.textContent;
  });
  const compare = "text" in heading.dataset ? collator.compare : (left, right) => left - right;
  order = [...units].sort((left, right) => sign * compare(keys[left.place], keys[right.place]));
  body.replaceChildren(...order.flatMap(({ row, detail }) => (detail ? [row, detail] : [row])));
  refresh();
}

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function signed(value) {
  const size = Math.abs(value).toFixed(2);
  return Number(size) ? (value < 0 ? "−" : "+") + size : size;
}

function breakdown({ place, name }) {
  const detail = document.getElementById("breakdown").content.firstElementChild.cloneNode(true);
  const parts = details.parts[place];
  const low = Math.min(0, ...parts);
  const percent = 100 / (Math.max(0, ...parts) - low || 1);
  const total = parts.reduce((sum, part) => sum + part);
  detail.cells[0].colSpan = [...table.rows[0].cells].filter((cell) => cell.offsetWidth).length;
  detail.querySelector("strong").textContent = `Why ${name} has a mean score of ${signed(total)}`;
  const order = [...parts.keys()];
  const metrics = order.slice(0, details.metrics).sort((left, right) => parts[right] - parts[left]);
  for (const i of [...metrics, ...order.slice(details.metrics)]) {
    const bar = element("div", parts[i] < 0 ? "bar negative" : "bar", "");
    bar.style.width = `${Math.abs(parts[i]) * percent}%`;
    bar.style.marginLeft = `${(Math.min(parts[i], 0) - low) * percent}%`;
    const value = element("span", "number quiet", details.values[place][i]);
    const adds = element("span", "number", signed(parts[i]));
    detail.querySelector(".parts").append(element("span", "", details.labels[i]), value, bar, adds);
  }
  offerRivals(detail.querySelector(".versus"), place);
  return detail;
}

function offerRivals(line, place) {
  const above = details.above[place];
  if (!above) return line.remove();
  const choice = line.querySelector("select");
  const rivals = units.slice(0, above.length).filter((unit) => unit.place !== place);
  choice.append(...rivals.map((unit) => new Option(unit.name, unit.place)));
  choice.value = place + 1 < above.length ? place + 1 : place - 1;
  choice.onchange = () => {
    const chance = above[choice.value];
    line.querySelector("output").textContent = chance > 99 ? "over 99%" : chance < 1 ? "under 1%" : `${chance}%`;
  };
  choice.onchange();
}

function toggle(unit) {
  unit.detail?.remove();
  unit.detail = unit.detail ? null : breakdown(unit);
  if (unit.detail) unit.row.after(unit.detail);
  unit.row.querySelector("button").setAttribute("aria-expanded", Boolean(unit.detail));
}

// A long ranking has only its ends in the table, and every unit in a compressed list.
function searchEveryone() {
  const found = document.getElementById("found");
  const bytes = Uint8Array.from(atob(document.getElementById("everyone").textContent), (c) => c.charCodeAt(0));
  const loaded = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const fixed = (value) => value.toFixed(2).replace("-", "−");
  const whole = (value) => value.toLocaleString("en");
  let words;
  search.oninput = async () => {
    const all = await loaded;
    words ??= all.name.map((name, i) => folded(`${name} ${all.unit[i]} ${all.about[i]}`));
    const wanted = folded(search.value).trim();
    const terms = wanted.split(/\s+/);
    const matches = wanted ? [...words.keys()].filter((i) => terms.every((term) => words[i].includes(term))) : [];
    const exact = (i) => [all.name[i], all.unit[i]].some((text) => text.toLowerCase() === wanted);
    const rows = [...new Set([...matches.filter(exact), ...matches.slice(0, MOST_FOUND)])].slice(0, MOST_FOUND).map((i) => {
      const row = document.createElement("tr");
      row.append(
        element("td", "number", whole(all.position[i])),
        element("td", "", all.name[i] === all.unit[i] ? all.name[i] : `${all.name[i]} (${all.unit[i]})`),
        element("td", "wide quiet", all.about[i]),
        element("td", "number", fixed(all.score[i])),
        element("td", "number middling quiet", `${fixed(all.score_low[i])} to ${fixed(all.score_high[i])}`),
        element("td", "number", `${whole(all.rank_low[i])} to ${whole(all.rank_high[i])}`),
        element("td", "number middling", all.decile[i]),
      );
      return row;
    });
    found.querySelector("tbody").replaceChildren(...rows);
    found.hidden = !wanted;
    table.parentNode.hidden = Boolean(wanted);
    more.hidden = Boolean(wanted) || everyRow;
    const cut = matches.length > MOST_FOUND ? `; the first ${MOST_FOUND} are shown` : "";
    shown.textContent = wanted ? `${whole(matches.length)} of ${whole(words.length)} match${cut}` : "";
  };
}

function showAll() {
  everyRow = true;
  refresh();
}

for (const button of table.tHead.querySelectorAll("button")) button.onclick = () => sortBy(button.parentNode);
for (const unit of units) unit.row.onclick = () => toggle(unit);
for (const figure of document.querySelectorAll("figure")) figure.onclick = () => figure.classList.toggle("enlarged");
search.oninput = refresh;
if (document.getElementById("everyone")) searchEveryone();
more.onclick = showAll;
addEventListener("beforeprint", () => {
  for (const folder of document.querySelectorAll("details")) folder.open = true;
  showAll();
});
search.parentNode.hidden = false;
refresh();
