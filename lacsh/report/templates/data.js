// The data that report/explorer.py packs, and the ways to write them. A unit is its row, in order of rank.
// Users' text only ever reaches the page as a text node or an attribute's value.
const { facts, columns: packed } = JSON.parse(document.getElementById("packed").textContent);
const data = {};
const MANY = 2000; // units, beyond which a table is never shown whole
const DASH = "–";
let everyone = [];

async function inflated(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function unpacked({ bytes, width, decimals }) {
  const planes = await inflated(bytes);
  if (!width) return JSON.parse(new TextDecoder().decode(planes));
  const values = new Float64Array(planes.length / width);
  const power = 10 ** decimals;
  for (let i = 0; i < values.length; i++) {
    let code = 0;
    for (let plane = width - 1; plane >= 0; plane--) code = 256 * code + planes[plane * values.length + i];
    values[i] = code ? (code % 2 ? (code - 1) / 2 : -code / 2) / power : NaN;
  }
  return values;
}

async function load() {
  await Promise.all(Object.entries(packed).map(async ([name, column]) => (data[name] = await unpacked(column))));
  Object.assign(data, data.texts);
  everyone = [...data.names.keys()];
  for (const measure of facts.measures) {
    for (const name of ["score", "position", "rank_low", "rank_high", "path", "path_position"]) {
      measure[name] = data[name + measure.key];
    }
  }
  for (const variable of [...facts.metrics, ...facts.others]) variable.values = data[`value${variable.key}`];
}

const known = (value) => Number.isFinite(value);
const pathOf = (column, unit) => column.subarray(unit * facts.years.length, (unit + 1) * facts.years.length);
const sorted = (values) => Float64Array.from(values).filter(known).sort();

function quantile(ordered, share) {
  const place = share * (ordered.length - 1);
  return ordered[Math.floor(place)] + (place % 1) * (ordered[Math.ceil(place)] - ordered[Math.floor(place)]);
}

function extent(...lists) {
  let [low, high] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return [low, high];
}

const formats = [];
function fixed(value, decimals = facts.decimals) {
  if (!known(value)) return DASH;
  formats[decimals] ??= new Intl.NumberFormat("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  const size = formats[decimals].format(Math.abs(value));
  return value < 0 && /[1-9]/.test(size) ? `−${size}` : size;
}

const whole = (value) => fixed(value, 0);
const signed = (value, decimals) => (value > 0 && /[1-9]/.test(fixed(value, decimals)) ? "+" : "") + fixed(value, decimals);
const between = (low, high, write = fixed) => `${write(low)} to ${write(high)}`;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const chance = (share) => (share > 0.99 ? "over 99%" : share < 0.01 ? "under 1%" : `${Math.round(100 * share)}%`);
const series = (texts) => (texts.length < 2 ? texts.join("") : `${texts.slice(0, -1).join(", ")} and ${texts.at(-1)}`);
const withUnit = ({ name, unit }) => (unit ? `${name} (${unit})` : name);
const isClear = (unit) => data.change_low[unit] > 0 || data.change_high[unit] < 0;

// A value in the user's own units: three digits, or all those before the point.
function amount(value) {
  const size = Math.abs(value);
  if (!known(value) || size >= 99.95) return whole(value);
  if (size && size < 1e-4) return value.toExponential(2).replace(/-/g, "−");
  return String(Number(value.toPrecision(3))).replace("-", "−");
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== undefined && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== undefined && child !== false && child !== null));
  return node;
}

const tag = (name, attributes = {}, ...children) => filled(document.createElement(name), attributes, children);
const shape = (name, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
const byId = (id) => document.getElementById(id);

function address(unit, other) {
  const parts = { unit: data.labels[unit], ...(other === undefined ? {} : { with: data.labels[other] }) };
  return `#${new URLSearchParams(parts)}`;
}

const nameOf = (unit) => tag("bdi", {}, data.names[unit]);
const linkTo = (unit) => tag("a", { href: address(unit) }, nameOf(unit));
