// The table of the ranking: sorted by any column, filtered by a search, and shown a part at a time.
const FIRST_ROWS = 20;
const MORE_ROWS = 200;
const [ROOM_FOR_BARS, MOST_PILLAR_COLUMNS] = [4, 6]; // pillars; the path and the change take the room of two

function rankingColumns(measure) {
  const [index, ...pillars] = facts.measures;
  const isIndex = measure === index;
  const figure = (title, values, write, more = {}) =>
    ({ title, class: "number", key: (unit) => values[unit], cell: (unit) => write(values[unit]), ...more });
  const place = along(...(isIndex ? extent(data.score_low0, data.score_high0) : extent(measure.score)));
  const ends = (unit) => (isIndex ? { low: data.score_low0[unit], high: data.score_high0[unit] } : {});
  const columns = [
    figure("#", measure.position, whole),
    { title: capital(facts.one), name: true, key: (unit) => data.names[unit], cell: (unit) => [linkTo(unit), data.star[unit] ? "*" : ""] },
    figure("Score", measure.score, fixed, { falling: true }),
    (!isIndex || pillars.length + (facts.span ? 2 : 0) <= ROOM_FOR_BARS || pillars.length > MOST_PILLAR_COLUMNS) && {
      title: isIndex ? "90% interval" : "", class: "drawn middling", cell: (unit) => interval({ ...ends(unit), middle: measure.score[unit] }, place),
      hint: (unit) => isIndex && between(data.score_low0[unit], data.score_high0[unit]) },
    measure.rank_low && { title: "90% of ranks", class: "number", key: (unit) => measure.rank_high[unit] - measure.rank_low[unit],
      cell: (unit) => (known(measure.rank_low[unit]) ? between(measure.rank_low[unit], measure.rank_high[unit], whole) : DASH) },
  ];
  if (!isIndex) return [...columns, figure("Rank on the index", index.position, whole)].filter(Boolean);
  columns.push(figure(facts.tier, data.tier, whole, { class: "number middling" }));
  const group = data.groups.find(({ key }) => key === "region") ?? data.groups[0];
  if (pillars.length && pillars.length <= MOST_PILLAR_COLUMNS) {
    columns.push(...pillars.map((pillar) => figure(pillar.name, pillar.score, fixed, { class: "number wide pillar", falling: true })));
  } else if (group) {
    columns.push({ title: group.title, class: "wide quiet", key: (unit) => group.members[unit], cell: (unit) => group.members[unit] });
  }
  if (index.path) {
    const reach = extent(everyone.map((unit) => extent(pathOf(index.path, unit)).reduce((low, high) => high - low)))[1];
    columns.push({ title: `${facts.years[0]}–${facts.years.at(-1)}`, class: "wide spark", cell: (unit) => sparkline(pathOf(index.path, unit), reach) });
  }
  if (data.change) {
    const cell = (unit) => tag("span", { class: !isClear(unit) && "unclear" }, signed(data.change[unit]));
    columns.push(figure("Change", data.change, signed, { class: "number middling", falling: true, cell }));
  }
  return columns.filter(Boolean);
}

function startRanking() {
  const [table, search, choice, shown, more] = ["ranks", "search", "ranked-by", "shown", "more"].map(byId);
  if (!table) return;
  const collator = new Intl.Collator("en", { numeric: true });
  let columns, order, sorting, limit;

  function refresh(most = limit) {
    const text = search.value.trim();
    let rows = text ? find(text) : order;
    if (text && sorting.chosen) {
      const found = new Set(rows);
      rows = order.filter((unit) => found.has(unit));
    }
    const count = rows.length <= 1.5 * most ? rows.length : most;
    const cells = (unit) => columns.map((column) =>
      tag(column.name ? "th" : "td", { class: column.class, scope: column.name && "row", title: column.hint?.(unit) }, column.cell(unit)));
    table.tBodies[0].replaceChildren(...rows.slice(0, count).map((unit) => tag("tr", {}, cells(unit))));
    more.hidden = count === rows.length;
    more.textContent = rows.length > MANY ? `Show ${MORE_ROWS} more of ${whole(rows.length)}` : `Show all ${whole(rows.length)}`;
    more.onclick = () => {
      limit = rows.length > MANY ? count + MORE_ROWS : rows.length;
      refresh();
      table.tBodies[0].rows[count].querySelector("a").focus({ preventScroll: true });
    };
    shown.textContent = text ? [`${whole(rows.length)} of ${whole(order.length)} match.`, ...whyUnranked(text)].join(" ") : "";
    byId("cut-short").textContent = more.hidden ? "" : `The first ${whole(count)} of ${whole(rows.length)} rows.`;
  }

  function sortBy(place, chosen) {
    const { key, falling } = columns[place];
    const sign = chosen && sorting.place === place ? -sorting.sign : falling ? -1 : 1;
    const keys = everyone.map(key);
    const compare = typeof keys[0] === "string"
      ? (a, b) => sign * collator.compare(keys[a], keys[b])
      : (a, b) => known(keys[b]) - known(keys[a]) || sign * (keys[a] - keys[b]) || 0;
    [order, sorting] = [[...everyone].sort(compare), { place, sign, chosen }];
    for (const heading of table.tHead.rows[0].cells) heading.removeAttribute("aria-sort");
    table.tHead.rows[0].cells[place].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    refresh();
  }

  function lay() {
    columns = rankingColumns(facts.measures[choice.selectedIndex]);
    const heading = (column, place) => tag("th", { class: column.class, scope: "col" },
      column.key ? tag("button", { onclick: () => sortBy(place, true) }, column.title) : column.title);
    table.tHead.replaceChildren(tag("tr", {}, columns.map(heading)));
    limit ??= FIRST_ROWS;
    sortBy(0, false);
  }

  choice.append(...facts.measures.map(({ name }) => new Option(name)));
  choice.parentNode.hidden = facts.measures.length < 2;
  choice.onchange = lay;
  search.oninput = () => refresh();
  byId("ranking-note").textContent = [
    facts.span && `The change is from ${facts.span.join(" to ")}, and in italics if its interval holds zero.`,
    data.star.includes(1) && `* ${facts.footnote}`,
  ].filter(Boolean).join(" ");
  addEventListener("beforeprint", () => refresh(everyone.length > MANY ? Math.max(limit, 100) : everyone.length));
  addEventListener("afterprint", () => refresh());
  lay();
}
