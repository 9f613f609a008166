// The map: any measure or metric in any year, to point at, to zoom, and to walk with the arrow keys.
const RISING = ["#481a6c", "#443983", "#39568c", "#2d708e", "#238a8d", "#20a386", "#3dbc74", "#75d054", "#bade28", "#f4e61e"];
const DIVERGING = ["#8c2d04", "#cc4c02", "#ec7f32", "#fdb874", "#fee8d0", "#dcebf5", "#9ecae1", "#5ba3d0", "#2474b6", "#08468b"];
const NO_VALUE = "#d5d8dc";
const MOST_BORDERED = 1000; // rings in view
const SMALLEST = 0.0036; // of the map's width: a country that is smaller is also a dot
const MOST_ZOOM = 200;
const WAYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// Each has a name, `at(unit, t)`, `all` its values, and how to write one. `t` is a year's place.
function mapLayers() {
  const plain = (name, values, write, more) => ({ name, at: (unit) => values[unit], all: values, write, ...more });
  const scores = facts.measures.map(({ name, score, position, path, path_position: places }) => {
    const now = (t) => !path || facts.years[t] === facts.year;
    const at = (unit, t) => (now(t) ? score[unit] : pathOf(path, unit)[t]);
    const rank = (unit, t) => (now(t) ? position[unit] : places && pathOf(places, unit)[t]);
    return { name, at, rank, all: path ?? score, write: fixed, yearly: Boolean(path) };
  });
  const widths = data.score_high0.map((high, unit) => high - data.score_low0[unit]);
  const about = [
    data.change && plain(`Change from ${facts.span.join(" to ")}`, data.change, signed, { centred: true, year: "" }),
    plain("Width of the score's 90% interval", widths, fixed, { turned: true }),
    data.residual && plain("Score less what the model's terms predict", data.residual, signed, { centred: true }),
  ];
  const given = (variable) => plain(withUnit(variable), variable.values, amount, { turned: variable.better < 0, year: variable.year, uneven: true });
  return { Scores: scores, "About the score": about.filter(Boolean), Metrics: facts.metrics.map(given), "Not in the index": facts.others.map(given) };
}

// The classes hold for every year, so that a change of colour is a change of score.
function classesOf({ all, centred, turned, uneven }) {
  const ordered = sorted(all);
  let [low, high] = [0.02, 0.98].map((share) => quantile(ordered, share) || 0);
  if (centred) [low, high] = [-Math.max(-low, high), Math.max(-low, high)];
  let breaks = ticks(low, high, 8).slice(1, -1);
  if (uneven) {
    const digits = (high - low) / Math.max(-low, high) < 0.3 ? 3 : 2;
    breaks = [...new Set([1, 2, 3, 4, 5, 6].map((k) => Number(quantile(ordered, k / 7).toPrecision(digits))))].filter((each) => each > ordered[0]);
  }
  if (!breaks.length) breaks = [(low + high) / 2];
  const palette = centred ? DIVERGING : RISING;
  const colours = [0, ...breaks].map((_, k) => palette[Math.round((k * (palette.length - 1)) / breaks.length)]);
  return { breaks, colours: turned ? colours.reverse() : colours };
}

// The largest come first, so that enclaves are drawn last and found first.
function ringsOf() {
  const [xs, ys] = [data.ring_dx, data.ring_dy].map((steps) => {
    let sum = 0;
    return steps?.map((step) => (sum += step));
  });
  let end = 0;
  return Array.from(data.ring_size ?? [], (size, k) => {
    const [x, y] = [xs, ys].map((values) => values.subarray(end, end + size));
    end += size;
    const [[left, right], [top, bottom]] = [extent(x), extent(y)];
    return { unit: data.ring_unit[k], x, y, left, right, top, bottom };
  });
}

function holds({ x, y, left, right, top, bottom }, px, py) {
  if (px < left || px > right || py < top || py > bottom) return false;
  let inside = false;
  for (let i = 0, j = x.length - 1; i < x.length; j = i++) {
    if (y[i] > py !== y[j] > py && px < x[i] + ((py - y[i]) * (x[j] - x[i])) / (y[j] - y[i])) inside = !inside;
  }
  return inside;
}

function startMap() {
  const [canvas, marker, choice, slider, tip, readout] = ["map-canvas", "map-marker", "map-layer", "map-year", "map-tip", "map-readout"].map(byId);
  if (!canvas) return;
  const [fullWidth, fullHeight] = facts.map.size;
  const [rings, grouped] = [ringsOf(), mapLayers()];
  const layers = Object.values(grouped).flat();
  const least = facts.map.outlined && rings.length > MOST_BORDERED ? 0 : 1.6 * SMALLEST * fullWidth;
  const filledUnits = new Set(rings.filter((ring) => (ring.right - ring.left) * (ring.bottom - ring.top) >= least ** 2).map(({ unit }) => unit));
  const placed = everyone.filter((unit) => known(data.x[unit]));
  const dotted = placed.filter((unit) => !filledUnits.has(unit));
  const view = { x: fullWidth / 2, y: fullHeight / 2, zoom: 1, width: 0, height: 0 };
  let layer, classes, selected, dragged, waiting;

  const scale = () => view.zoom * 0.98 * Math.min(view.width / fullWidth, view.height / fullHeight);
  const onScreen = (x, y, k = scale()) => [view.width / 2 + (x - view.x) * k, view.height / 2 + (y - view.y) * k];
  const onMap = (x, y) => [view.x + (x - view.width / 2) / scale(), view.y + (y - view.height / 2) / scale()];
  const radius = () => Math.min(6, Math.max(0.8, (filledUnits.size ? view.width / 300 : view.width / 9 / Math.sqrt(placed.length)) * Math.sqrt(view.zoom)));
  const year = () => (layer.yearly ? facts.years[slider.value] : (layer.year ?? facts.year));
  const dated = () => (year() ? `${layer.name}, ${year()}` : layer.name);

  function pen(target) {
    const ratio = Math.max(2, devicePixelRatio); // which also prints well
    Object.assign(target, { width: view.width * ratio, height: view.height * ratio });
    const context = target.getContext("2d");
    context.scale(ratio, ratio);
    context.lineJoin = "round";
    return context;
  }

  function outline(context, { x, y }, k) {
    const [left, top] = onScreen(0, 0, k);
    context.beginPath();
    for (let i = 0; i < x.length; i++) context.lineTo(left + k * x[i], top + k * y[i]);
    context.closePath();
  }

  function dot(context, unit, size) {
    context.beginPath();
    context.arc(...onScreen(data.x[unit], data.y[unit]), size, 0, 2 * Math.PI);
  }

  function draw() {
    if (!canvas.offsetWidth) return;
    [view.width, view.height] = [canvas.offsetWidth, canvas.offsetHeight];
    const [context, k, t, size] = [pen(canvas), scale(), Number(slider.value), radius()];
    const colour = (unit) => {
      const value = known(unit) ? layer.at(unit, t) : NaN;
      return known(value) ? classes.colours[classes.breaks.findLastIndex((each) => value >= each) + 1] : NO_VALUE;
    };
    const [[left, top], [right, bottom]] = [onMap(0, 0), onMap(view.width, view.height)];
    const inView = rings.filter((ring) => ring.right > left && ring.left < right && ring.bottom > top && ring.top < bottom);
    context.lineWidth = 0.5;
    for (const ring of inView) {
      outline(context, ring, k);
      context.fillStyle = colour(ring.unit);
      // Borders would hide small areas, whose own colour also closes the seams between them.
      context.strokeStyle = inView.length > MOST_BORDERED ? context.fillStyle : layer.centred ? GREY : "white";
      context.fill();
      context.stroke();
    }
    context.strokeStyle = "#22272e";
    for (const unit of dotted) {
      context.fillStyle = colour(unit);
      dot(context, unit, size);
      context.fill();
      if (dotted.length <= MOST_BORDERED) context.stroke();
    }
    canvas.classList.toggle("zoomed", view.zoom > 1);
    select(selected);
  }

  function drawSoon() {
    waiting ||= requestAnimationFrame(() => ((waiting = 0), draw()));
  }

  function describe(unit) {
    const [value, rank] = [layer.at, layer.rank].map((read) => read?.(unit, Number(slider.value)));
    return `${dated()}: ${known(value) ? layer.write(value) : "no value"}${known(rank) ? `, rank ${whole(rank)}` : ""}`;
  }

  function select(unit) {
    selected = unit;
    const context = pen(marker);
    tip.hidden = unit === undefined;
    readout.replaceChildren(...(tip.hidden ? [] : [linkTo(unit), `. ${describe(unit)}.`]));
    if (tip.hidden) return;
    for (const [width, colour] of [[4, "white"], [1.6, "#111"]]) {
      Object.assign(context, { lineWidth: width, strokeStyle: colour });
      for (const ring of rings) if (ring.unit === unit) outline(context, ring, scale()), context.stroke();
      if (!filledUnits.has(unit)) dot(context, unit, radius() + 2), context.stroke();
    }
    tip.replaceChildren(tag("b", {}, nameOf(unit)), describe(unit));
    const [x, y] = onScreen(data.x[unit], data.y[unit]);
    const within = (value, most) => `${Math.max(0, Math.min(value, most))}px`;
    tip.style.left = within(x - tip.offsetWidth / 2, view.width - tip.offsetWidth);
    tip.style.top = within(y > tip.offsetHeight + 18 ? y - tip.offsetHeight - 18 : y + 18, view.height - tip.offsetHeight);
  }

  function nearest(units, distance, most = Infinity) {
    let found;
    for (const unit of units) {
      const apart = distance(data.x[unit], data.y[unit]);
      if (apart < most) [found, most] = [unit, apart];
    }
    return found;
  }

  function unitAt(event) {
    const [px, py] = onMap(event.offsetX, event.offsetY);
    const reach = (radius() + (event.pointerType === "touch" ? 6 : 2)) / scale();
    const unit = nearest(dotted, (x, y) => Math.hypot(x - px, y - py), reach) ?? rings.findLast((ring) => holds(ring, px, py))?.unit;
    return known(unit) ? unit : undefined;
  }

  function move(x, y, zoom = view.zoom) {
    view.zoom = Math.max(1, Math.min(zoom, MOST_ZOOM));
    const held = (value, size) => Math.max(size / 2 / view.zoom, Math.min(value, size - size / 2 / view.zoom));
    [view.x, view.y] = [held(x, fullWidth), held(y, fullHeight)];
    drawSoon();
  }

  function zoomBy(factor) {
    const [x, y] = selected === undefined || factor < 1 ? [view.x, view.y] : [data.x[selected], data.y[selected]];
    move(x, y, view.zoom * factor);
  }

  function walk([dx, dy]) {
    const [px, py] = selected === undefined ? [view.x, view.y] : [data.x[selected], data.y[selected]];
    const ahead = (x, y) => {
      const [forward, aside] = [(x - px) * dx + (y - py) * dy, Math.abs((x - px) * dy + (y - py) * dx)];
      return selected === undefined || forward > 0 ? Math.abs(forward) + 2 * aside : Infinity;
    };
    select(nearest(placed, ahead) ?? selected);
    const [x, y] = onScreen(data.x[selected], data.y[selected]);
    if (x < 0 || y < 0 || x > view.width || y > view.height) move(data.x[selected], data.y[selected]);
  }

  function restyle() {
    layer = layers[choice.selectedIndex];
    classes = layer.classes ??= classesOf(layer);
    slider.disabled = !layer.yearly;
    slider.setAttribute("aria-valuetext", year() ?? "");
    byId("map-year-shown").textContent = layer.yearly ? year() : "";
    const steps = classes.colours.map((colour, k) => tag("span", { style: `--colour:${colour}` }, k > 0 && tag("i", {}, tickText(classes.breaks[k - 1]))));
    byId("map-key").replaceChildren(tag("strong", {}, dated()), tag("div", { class: "steps" }, steps),
      tag("div", { class: "steps none" }, tag("span", { style: `--colour:${NO_VALUE}` }, tag("i", {}, "No value"))));
    drawSoon();
  }

  canvas.onpointerdown = (event) => {
    dragged = { x: event.clientX, y: event.clientY, from: { ...view }, moved: false };
    if (view.zoom > 1) canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (dragged && event.buttons) {
      const [dx, dy] = [event.clientX - dragged.x, event.clientY - dragged.y];
      if ((dragged.moved ||= Math.hypot(dx, dy) > 5)) move(dragged.from.x - dx / scale(), dragged.from.y - dy / scale());
    } else if (event.pointerType !== "touch" && unitAt(event) !== selected) select(unitAt(event));
  };
  canvas.onpointerup = (event) => {
    const unit = dragged?.moved === false && event.button === 0 ? unitAt(event) : null;
    // A finger cannot hover, so its first tap only shows the value.
    if (known(unit) && (event.pointerType !== "touch" || unit === selected)) location.hash = address(unit);
    else if (unit !== null) select(unit);
    dragged = undefined;
  };
  canvas.onpointerleave = (event) => void (event.pointerType === "touch" || select());
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // a pinch sets the first; without either, the page scrolls
    event.preventDefault();
    const [factor, [x, y]] = [Math.exp(-Math.max(-60, Math.min(event.deltaY, 60)) / 100), onMap(event.offsetX, event.offsetY)];
    move(x + (view.x - x) / factor, y + (view.y - y) / factor, view.zoom * factor);
  }, { passive: false });
  const zooms = { "+": 2, "=": 2, "-": 0.5, 0: 0 };
  canvas.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in WAYS) walk(WAYS[event.key]);
    else if (event.key in zooms) zoomBy(zooms[event.key]);
    else if (event.key === "Enter" && selected !== undefined) location.hash = address(selected);
    else if (event.key === "Escape") select();
    else return;
    event.preventDefault();
  };
  for (const button of document.querySelectorAll("[data-zoom]")) button.onclick = () => zoomBy(zooms[button.dataset.zoom]);
  choice.append(...Object.entries(grouped).filter(([, members]) => members.length)
    .map(([label, members]) => tag("optgroup", { label }, members.map(({ name }) => new Option(name)))));
  slider.parentNode.hidden = !facts.years;
  if (facts.years) Object.assign(slider, { max: facts.years.length - 1, value: facts.years.indexOf(facts.year) });
  choice.onchange = slider.oninput = restyle;
  canvas.parentNode.style.aspectRatio = Math.max(fullWidth / fullHeight, 1.05);
  restyle();
  new ResizeObserver(() => canvas.offsetWidth !== view.width && drawSoon()).observe(canvas);
  addEventListener("beforeprint", () => waiting && draw());

  // Shows one unit, as near as leaves some tens in view.
  return (unit) => {
    selected = unit;
    move(data.x[unit], data.y[unit], Math.max(2, Math.sqrt(placed.length / 40)));
    canvas.focus({ preventScroll: true });
  };
}
