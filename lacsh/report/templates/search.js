// Finding a unit by its name, any other name of its country, its code or its groups.
const MOST_SUGGESTED = 8;
let directory;

function folded(text) {
  const bare = text.normalize("NFKD").replace(/\p{M}|['’.]/gu, "").toLowerCase();
  return bare.replace(/&/g, " and ").replace(/\bsaint\b/g, "st").replace(/[\s,()-]+/g, " ").trim();
}

const entry = (names, about = "") => ({ names: names.map(folded), about: folded(about) });

// 0 is the best, and -1 no match. Another spelling must match from the start of a word.
function closeness({ names, about }, wanted, terms) {
  if (names.includes(wanted)) return 0;
  if (names[0].startsWith(wanted)) return 1;
  if (names.some((name, k) => terms.every((term) => (k < 2 ? name.includes(term) : ` ${name}`.includes(` ${term}`))))) return 2;
  return about && terms.every((term) => names[0].includes(term) || about.includes(term)) ? 3 : -1;
}

function matching(entries, text) {
  const wanted = folded(text);
  const terms = wanted.split(" ");
  const found = [[], [], [], []];
  if (wanted) entries.forEach((each, row) => found[closeness(each, wanted, terms)]?.push(row));
  return found.flat();
}

function find(text) {
  directory ??= everyone.map((unit) =>
    entry(
      [data.names[unit], data.labels[unit], ...(data.aliases[unit] ?? [])],
      data.groups.map((group) => group.members[unit]).join(" "),
    ),
  );
  return matching(directory, text);
}

// Why the units that a search names have no rank.
function whyUnranked(text) {
  const rows = matching(data.unranked.map(({ name, aliases }) => entry([name, name, ...aliases])), text);
  return rows.slice(0, 3).map((row) => `${data.unranked[row].name} is not ranked: ${data.unranked[row].why}.`);
}

// A box that offers links to the best matches. Enter takes the first, and the arrows move among them.
function finder(label, addressOf, except) {
  const input = tag("input", { type: "search", placeholder: label, "aria-label": label, autocomplete: "off" });
  const list = tag("ul", { "aria-live": "polite" });
  const clear = () => ((input.value = ""), list.replaceChildren());
  input.oninput = () => {
    const found = find(input.value).filter((unit) => unit !== except).slice(0, MOST_SUGGESTED);
    const links = found.map((unit) =>
      tag("a", { href: addressOf(unit), onclick: () => void setTimeout(clear) },
        nameOf(unit), tag("span", { class: "quiet" }, whole(data.position0[unit]))),
    );
    const notes = found.length < MOST_SUGGESTED ? whyUnranked(input.value) : [];
    if (input.value.trim() && !links.length && !notes.length) notes.push(`No ${facts.one} has that name.`);
    list.replaceChildren(...links.map((link) => tag("li", {}, link)), ...notes.map((note) => tag("li", { class: "small" }, note)));
  };
  const onkeydown = (event) => {
    const stops = [input, ...list.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" && event.target === input) stops[1]?.click();
    else if (event.key === "Escape" && input.value) clear(), input.focus();
    else return;
    event.preventDefault();
  };
  return tag("div", { class: "finder", role: "search", onkeydown }, input, list);
}
