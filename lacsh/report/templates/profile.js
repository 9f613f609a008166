// The profile of one unit, or of two side by side.
const NEAREST = 15; // peers, or one unit in a hundred if that is more
const STANDS_OUT = 0.8; // the share of its peers that a strength beats, and that beat a weakness
const FEWEST_PEERS = 4; // with a value
const MOST_HIGHLIGHTS = 3;
const [PAGE_LINES, FIXED_LINES] = [56, 39]; // on paper, and in a profile before its tables. A longer one is shrunk
const LEAST_SHRINK = 0.38;
let peerChoice;

function peerGroups(unit) {
  const count = Math.min(Math.max(NEAREST, Math.round(everyone.length / 100)), everyone.length - 1);
  const first = Math.max(0, Math.min(unit - Math.floor(count / 2), everyone.length - count - 1));
  const others = (units) => units.filter((other) => other !== unit);
  const groups = data.groups.filter(({ members }) => members[unit]).map(({ key, members }) => ({
    key: `group ${key}`,
    units: others(everyone.filter((other) => members[other] === members[unit])),
    title: members[unit],
  }));
  return [
    { key: "nearest", units: others(everyone.slice(first, first + count + 1)), title: `the ${whole(count)} nearest in rank` },
    ...groups.filter(({ units }) => units.length >= FEWEST_PEERS),
    { key: "all", units: others(everyone), title: `all ${facts.noun}` },
  ];
}

// Where a value stands among all, from 0 for the worst to 1 for the best. Ties count half.
function standing(ordered, value, better) {
  let [below, above] = [0, 0];
  for (const other of ordered) (below += other < value), (above += other > value);
  const [beats, beaten] = better > 0 ? [below, above] : [above, below];
  return { beats, beaten, share: known(value) ? (beats + ordered.length - beaten) / 2 / ordered.length : NaN };
}

const inOrder = (metric) => (metric.ordered ??= sorted(metric.values));

function againstPeers(metric, unit, peers) {
  const [value, theirs] = [metric.values[unit], sorted(peers.map((peer) => metric.values[peer]))];
  const all = inOrder(metric);
  const [own, local] = [all, theirs].map((values) => standing(values, value, metric.better));
  const [low, median, high] = [0.25, 0.5, 0.75].map((share) => quantile(theirs, share));
  const [from, usual, to] = [low, median, high].map((each) => standing(all, each, metric.better).share);
  const least = theirs.length >= FEWEST_PEERS ? STANDS_OUT * theirs.length : Infinity;
  return {
    metric, value, median,
    rank: known(value) ? 1 + (facts.worstFirst ? own.beats : own.beaten) : NaN,
    marks: { low: Math.min(from, to), high: Math.max(from, to), middle: own.share },
    verdict: (local.beats >= least) - (local.beaten >= least),
    gap: Math.abs(own.share - usual),
  };
}

const number = (content, className = "") => tag("td", { class: `number ${className}` }, content);
const grid = (headings, rows) => tag("div", { class: "scroll" }, tag("table", {},
  tag("thead", {}, tag("tr", {}, headings.filter(Boolean).map(([title, className]) => tag("th", { class: className, scope: "col" }, title)))),
  tag("tbody", {}, rows)));
const isSuspect = (unit, metric) => facts.suspects.some(([row, key]) => row === unit && key === metric.key);
const valueOf = (unit, metric) => amount(metric.values[unit]) + (isSuspect(unit, metric) ? " ?" : "");
const metricCell = (metric) => tag("th", { scope: "row" }, metric.name, metric.better < 0 ? "\u00a0↓" : "", metric.unit && tag("span", { class: "quiet" }, ` ${metric.unit}`));

function partOf(unit, key) {
  return data.parts[unit * (data.parts.length / everyone.length) + key];
}

// Rows for the metrics, under their pillars if they have any.
function byPillar(row, width) {
  const groups = new Map();
  for (const metric of facts.metrics) groups.set(metric.pillar, [...(groups.get(metric.pillar) ?? []), metric]);
  return [...groups].map(([pillar, metrics]) => [
    pillar !== null && tag("tr", { class: "theme" }, tag("th", { colspan: width, scope: "rowgroup" }, pillar)),
    metrics.map(row),
  ]);
}

function keyFigures(unit) {
  const tile = (title, figure, note) => tag("div", {}, tag("dt", {}, title), tag("dd", {}, tag("b", {}, figure), tag("span", {}, note)));
  const tiles = [
    tile(facts.year ? `Rank in ${facts.year}` : "Rank", `${whole(data.position0[unit])}${data.star[unit] ? "*" : ""}`,
      `of ${whole(everyone.length)}${facts.worstFirst ? ", from the lowest" : ""}; likely ${between(data.rank_low0[unit], data.rank_high0[unit], whole)}`),
    tile(facts.hundred ? "Score out of 100" : "Score", fixed(data.score0[unit]), `likely ${between(data.score_low0[unit], data.score_high0[unit])}; average ${fixed(facts.average)}`),
    tile(facts.tier, whole(data.tier[unit]), `of ${whole(extent(data.tier)[1])}`),
  ];
  if (known(data.change?.[unit])) {
    const verdict = isClear(unit) ? `likely ${between(data.change_low[unit], data.change_high[unit], signed)}` : "no clear change";
    tiles.push(tile(`Change, ${facts.span.join("–")}`, signed(data.change[unit]), verdict));
  }
  return tag("dl", { class: "tiles" }, tiles);
}

function pathChart(units) {
  const [index] = facts.measures;
  if (!index.path) return;
  const lines = units.map((unit, k) => ({
    name: data.names[unit], colour: COLOURS[k], values: pathOf(index.path, unit),
    ...(data.path_low ? { low: pathOf(data.path_low, unit), high: pathOf(data.path_high, unit) } : {}),
  }));
  lines.push({ name: "Average", colour: GREY, dashed: true, values: index.world.map((value) => value ?? NaN) });
  const width = facts.measures.length > 1 || innerWidth < 600 ? 420 : 860; // pillars take half of the row
  const chart = lineChart(lines, data.path_low ? "Score by year, with its 90% interval" : "Score by year", width, 190);
  const [unit] = units;
  if (units.length === 1 && known(data.change?.[unit])) {
    const cause = facts.metrics.find(({ key }) => key === data.cause[unit]);
    chart.append(tag("p", { class: "small" },
      `Among the ${facts.noun} with both years it ranked ${whole(data.position_from[unit])} in ${facts.span[0]} and ${whole(data.position_to[unit])} in ${facts.span[1]}.`,
      cause && isClear(unit) && ` “${cause.name}” did most to move its score.`));
  }
  return chart;
}

function pillarTable(units, peers) {
  const pillars = facts.measures.slice(1);
  if (!pillars.length) return;
  const place = along(...extent(...pillars.map(({ score }) => score)));
  const rows = pillars.map(({ name, score, position }) => {
    const theirs = peers && sorted(peers.map((peer) => score[peer]));
    const marks = peers ? { low: quantile(theirs, 0.25), high: quantile(theirs, 0.75) } : { second: score[units[1]] };
    return tag("tr", {}, tag("th", { scope: "row" }, name),
      units.map((unit) => [number(fixed(score[unit])), number(whole(position[unit]), "quiet")]),
      tag("td", { class: peers ? "drawn" : "drawn middling" }, interval({ ...marks, middle: score[units[0]] }, place)));
  });
  const headings = units.flatMap((unit, k) => [[peers ? "Score" : nameOf(unit), `number side${peers ? "" : k}`], ["Rank", "number"]]);
  return tag("div", {}, grid([["Pillar"], ...headings, peers ? ["Beside peers", "drawn"] : ["", "drawn middling"]], rows));
}

function highlights(title, rows, verdict) {
  const chosen = rows.filter((row) => row.verdict === verdict).sort((a, b) => b.gap - a.gap).slice(0, MOST_HIGHLIGHTS);
  const item = ({ metric, value, median }) =>
    tag("li", {}, tag("b", {}, metric.name), `${metric.unit && ` (${metric.unit})`}: ${amount(value)}, against ${amount(median)}`);
  return tag("div", { class: verdict > 0 ? "strengths" : "weaknesses" }, tag("h3", {}, title),
    chosen.length ? tag("ul", {}, chosen.map(item)) : tag("p", { class: "quiet" }, "No metric stands out."));
}

function metricTable(unit, rows) {
  const signs = { 1: ["▲", "Strength"], "-1": ["▼", "Weakness"], 0: [""] };
  const row = (metric) => {
    const { median, rank, marks, verdict } = rows.find((each) => each.metric === metric);
    const [sign, title] = signs[verdict];
    return tag("tr", {}, metricCell(metric),
      number([tag("span", { class: `sign ${title?.toLowerCase() ?? ""}`, title }, sign), valueOf(unit, metric)]),
      number(amount(median), "quiet"), number(whole(rank)),
      tag("td", { class: "drawn middling" }, interval(marks, along(0, 1))),
      data.parts && number(signed(partOf(unit, metric.key)), "middling"));
  };
  const borrowed = data.parts ? facts.modelParts.map((name, k) => tag("tr", { class: "middling" }, tag("th", { scope: "row", colspan: 5 }, name),
    number(signed(partOf(unit, data.parts.length / everyone.length - facts.modelParts.length + k))))) : [];
  const headings = [["Metric"], ["Value", "number"], ["Peers' median", "number"], ["Rank", "number"], ["Worst to best", "drawn middling"], data.parts && ["Adds", "number middling"]];
  return grid(headings, [byPillar(row, 6), borrowed]);
}

function caveats(unit) {
  const quoted = (metrics) => series(metrics.map(({ name }) => `“${name}”`));
  const missing = facts.metrics.filter(({ values }) => !known(values[unit]));
  const suspect = facts.metrics.filter((metric) => isSuspect(unit, metric));
  return [
    missing.length && `Missing: ${quoted(missing)}. The score rests on the other metrics.`,
    suspect.length && `Suspect (?): ${quoted(suspect)}, far from what the other data suggest and ${facts.suspectsDropped ? "treated as missing" : "kept"}.`,
    data.star[unit] && `* ${facts.footnote}`,
  ].filter(Boolean).join(" ") || "No value is missing or suspect.";
}

function alsoKnown(unit) {
  const given = facts.others.filter(({ values }) => known(values[unit]));
  const text = (other) => `${withUnit(other)}${other.year && `, ${other.year}`}: ${amount(other.values[unit])}.`;
  return given.length > 0 && tag("p", { class: "small" }, tag("b", {}, "Not in the index. "), given.map(text).join(" "));
}

function heading(unit, className) {
  const about = data.groups.filter(({ members }) => members[unit]).map(({ title, members }) => members[unit] + (title.match(/ \(\d{4}\)$/)?.[0] ?? ""));
  if (data.labels[unit] !== data.names[unit]) about.push(data.labels[unit]);
  return [tag("h2", { tabindex: -1, class: className }, className ? linkTo(unit) : nameOf(unit)), tag("p", { class: "quiet about" }, about.join(" · "))];
}

function single(unit) {
  const groups = peerGroups(unit);
  const peers = groups.find(({ key }) => key === (peerChoice ?? `group ${facts.peers}`)) ?? groups[0];
  const rows = facts.metrics.map((metric) => againstPeers(metric, unit, peers.units));
  const choice = tag("select", { id: "peers" }, groups.map(({ key, title }) => new Option(capital(title), key, false, key === peers.key)));
  choice.onchange = () => {
    peerChoice = choice.value;
    showProfile(unit);
    byId("peers").focus();
  };
  const links = peers.units.length <= NEAREST && [": ", peers.units.map((peer, k) => [k ? ", " : "", tag("a", { href: address(unit, peer) }, nameOf(peer))])];
  return [
    heading(unit), keyFigures(unit),
    tag("div", { class: "pair" }, pathChart([unit]), pillarTable([unit], peers.units)),
    tag("p", { class: "tools" }, tag("label", {}, "Peers ", choice)),
    tag("div", { class: "pair" }, highlights("Strengths, against its peers", rows, 1), highlights("Weaknesses, against its peers", rows, -1)),
    metricTable(unit, rows),
    tag("p", { class: "small", id: "caveats" }, tag("b", {}, "The data. "), caveats(unit)), alsoKnown(unit),
    tag("p", { class: "small" }, tag("b", {}, "Peers. "), capital(peers.title), links, "."),
    tag("p", { class: "small" }, "“Likely” is a 90% interval. ▲ beats four in five of its peers, and ▼ is beaten by as many. ↓ is better when lower. ",
      "A dot is its own place and a bar the middle half of its peers.", data.parts && " “Adds” is the metric's part in the gap between its score and the average."),
  ];
}

function whoIsAhead(one, other) {
  const [first, second] = one < other ? [one, other] : [other, one];
  if (second < facts.paired) {
    return `The chance that ${data.names[first]} truly ranks before ${data.names[second]} is ${chance(data.ahead[first * facts.paired + second])}.`;
  }
  const apart = data.rank_high0[first] < data.rank_low0[second];
  return apart ? `${data.names[first]} ranks clearly before ${data.names[second]}.` : "The 90% intervals of their ranks overlap.";
}

function double(units) {
  const row = (metric) => {
    const [middle, second] = units.map((unit) => standing(inOrder(metric), metric.values[unit], metric.better).share);
    const leads = [middle > second, second > middle];
    return tag("tr", {}, metricCell(metric), units.map((unit, k) => number(valueOf(unit, metric), leads[k] ? "better" : "")),
      tag("td", { class: "drawn middling" }, interval({ second, middle }, along(0, 1))));
  };
  return [
    tag("div", { class: "pair two" }, units.map((unit, k) => tag("div", {}, heading(unit, `side${k}`), keyFigures(unit)))),
    tag("p", { id: "ahead" }, whoIsAhead(...units)),
    tag("div", { class: "pair" }, pathChart(units), pillarTable(units)),
    grid([["Metric"], ...units.map((unit, k) => [nameOf(unit), `number side${k}`]), ["Worst to best", "drawn middling"]], byPillar(row, 4)),
    units.map((unit) => tag("p", { class: "small" }, tag("b", {}, nameOf(unit), ". "), caveats(unit))),
    tag("p", { class: "small" }, "“Likely” is a 90% interval. The better value is bold. ↓ is better when lower."),
  ];
}

function showProfile(unit, other) {
  const step = (row, text) => row in data.names && tag("a", { href: address(row), title: data.names[row] }, text);
  byId("profile-tools").replaceChildren(...[
    tag("a", { href: "#ranking" }, "The whole ranking"), step(unit - 1, "‹ Previous"), step(unit + 1, "Next ›"),
    facts.map && known(data.x[unit]) && tag("a", { href: `#map=${encodeURIComponent(data.labels[unit])}` }, "On the map"),
    tag("button", { onclick: () => print() }, "Print"),
    finder("Compare with…", (rival) => address(unit, rival), unit),
  ].filter(Boolean));
  const pillars = facts.measures.length - 1;
  const chart = facts.years ? Math.max(0, pillars - 9) : pillars - 10;
  const notes = [unit, other ?? unit].map(caveats).join("").length / 150 + 4 * document.querySelectorAll(".alarm").length;
  const lines = FIXED_LINES + facts.metrics.length + pillars + facts.modelParts.length + chart + notes;
  byId("profile").style.setProperty("--shrink", Math.max(LEAST_SHRINK, Math.min(1, (PAGE_LINES / lines) ** 1.15))); // a little more than in proportion, since rules do not shrink
  byId("profile-body").replaceChildren(tag("div", {}, other === undefined ? single(unit) : double([unit, other])));
}
