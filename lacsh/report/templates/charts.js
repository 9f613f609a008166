// Small drawings: intervals, sparklines and lines over the years.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#22272e"];
const GREY = "#6b7480";

// Round numbers that span two ends, in about so many steps.
function ticks(low, high, count) {
  const rough = (high - low || Math.abs(high) || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((size) => size * power >= rough * 0.999);
  const first = Math.floor(low / step + 1e-9);
  const length = Math.max(2, Math.ceil(high / step - 1e-9) - first + 1);
  return Array.from({ length }, (_, k) => Number(((first + k) * step).toPrecision(12)));
}

const tickText = (value) => (Math.abs(value) >= 1e4 ? value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 }) : value.toLocaleString("en", { maximumSignificantDigits: 6 })).replace("-", "−");
const along = (low, high, start = 0, end = 100) => (value) => start + ((end - start) * (value - low)) / (high - low || 1);

// `marks` has any of low, middle, high and second, which `place` turns into percentages.
function interval(marks, place) {
  const given = Object.entries(marks).filter(([, value]) => known(value));
  const style = given.map(([name, value]) => `--${name}:${Math.min(100, Math.max(0, place(value))).toFixed(1)}%`).join(";");
  return tag("div", { class: "span", style }, given.filter(([name]) => name !== "high").map(([name]) => tag("i", { class: name })));
}

// A year with no value is a break in the line, and one that stands alone is a dot.
function trace(values, x, y) {
  const step = (value, t) => `${known(values[t - 1]) ? "L" : "M"}${x(facts.years[t]).toFixed(1)} ${y(value).toFixed(1)}h0`;
  return Array.from(values, (value, t) => (known(value) ? step(value, t) : "")).join("");
}

// All share one `reach`, so a steeper one is a larger change.
function sparkline(values, reach) {
  const [low, high] = extent(values);
  const y = along((low + high - reach) / 2, (low + high + reach) / 2, 30, 0);
  const path = shape("path", { d: trace(values, along(facts.years[0], facts.years.at(-1)), y) });
  return shape("svg", { viewBox: "-2 -2 104 34", "aria-hidden": true }, path);
}

// Each line has a name, values and a colour, and may be dashed or have a band from low to high.
function lineChart(lines, title, width, height) {
  const levels = ticks(...extent(...lines.flatMap((line) => [line.values, line.low ?? [], line.high ?? []])), 6);
  const [first, last] = [facts.years[0], facts.years.at(-1)];
  const x = along(first, last, 40, width - 18);
  const y = along(levels[0], levels.at(-1), height - 22, 8);
  const years = ticks(first, last, width / 70).filter((year) => year >= first && year <= last && year % 1 === 0);
  const band = ({ low, high, colour }) => {
    const places = [...facts.years.keys()].filter((t) => known(low[t]));
    const edge = (values) => places.map((t) => `${x(facts.years[t])},${y(values[t])}`);
    return shape("polygon", { points: [...edge(low), ...edge(high).reverse()].join(" "), fill: colour, opacity: 0.14 });
  };
  const dots = ({ name, values, colour }) =>
    Array.from(values, (value, t) => known(value) &&
      shape("circle", { cx: x(facts.years[t]), cy: y(value), r: 6, fill: colour }, shape("title", {}, `${name}, ${facts.years[t]}: ${fixed(value)}`)));
  const drawing = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    levels.map((level) => [
      shape("path", { class: "rule", d: `M40 ${y(level)}H${width - 18}` }),
      shape("text", { x: 34, y: y(level) + 4, "text-anchor": "end" }, tickText(level)),
    ]),
    years.map((year) => shape("text", { x: x(year), y: height - 5, "text-anchor": "middle" }, String(year))),
    lines.filter((line) => line.low).map(band),
    lines.map((line) => shape("path", { class: line.dashed ? "line dashed" : "line", d: trace(line.values, x, y), stroke: line.colour })),
    lines.map(dots));
  const keys = lines.map((line) => tag("span", { class: line.dashed && "dashed", style: `--colour:${line.colour}` }, line.name));
  return tag("figure", { class: "chart" }, tag("figcaption", {}, tag("strong", {}, title), tag("div", { class: "keys" }, keys)), drawing);
}

function startTrend() {
  const place = byId("trend");
  if (!place || !facts.years) return;
  const lines = facts.measures.filter((measure) => measure.path).slice(0, COLOURS.length).map((measure, k) => ({
    name: measure.name, values: measure.world.map((value) => value ?? NaN), colour: COLOURS.at(k - 1),
  }));
  place.replaceChildren(lineChart(lines, `The average ${facts.one}'s score`, Math.min(place.offsetWidth || 760, 860), 260));
}
