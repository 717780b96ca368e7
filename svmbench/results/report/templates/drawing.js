// A panel as a list of paths and texts, one column of a paper wide. y runs downwards.

const [WIDTH, TYPE, LEADING] = [240, 8, 10.5];
const { ink, grey, grid: gridColour, paper } = data.colours;
const MOST_MARKERS = 12;

const textAt = (text, x, y, more) => ({ text, x, y, size: TYPE, fill: ink, anchor: 0, ...more });
const stroked = (series, rings) => ({ rings, stroke: series.colour, width: series.width, dashes: series.dashes });
const tinted = (series, rings) => ({ rings, fill: series.colour, opacity: series.tint || 0.2 });
const rectangle = (x, y, w, h) => [[x, y], [x + w, y], [x + w, y + h], [x, y + h]];

function markers(series, points, hollow) {
  const outline = ([x, y]) => series.marker.map(([dx, dy]) => [x + dx * series.size, y - dy * series.size]);
  const look = { fill: hollow ? paper : series.colour, stroke: series.edge ?? series.colour, width: series.edge ? 0.5 : 0.7 };
  return series.marker && points.length ? [{ rings: points.map(outline), ...look }] : [];
}

// The title and the legend. Returns the height that they take.
function heading(marks, panel) {
  let y = 0;
  for (const line of wrapped(panel.title, TYPE, WIDTH - 4)) {
    marks.push(textAt(line, WIDTH / 2, (y += LEADING), { anchor: 0.5 }));
  }
  let x = Infinity;
  for (const series of panel.legend) {
    const lines = wrapped(series.label, TYPE, WIDTH - 24);
    const symbol = series.dashes && !series.tint ? 16 : 8;
    const width = symbol + 3 + most(lines.map((line) => textWidth(line, TYPE)));
    if (x + width > WIDTH - 2) [x, y] = [2, y + LEADING];
    if (series.tint) marks.push(tinted(series, [rectangle(x, y - 6.5, symbol, 7)]));
    else if (series.dashes) marks.push(stroked(series, [[[x, y - 3], [x + symbol, y - 3]]]));
    marks.push(...markers(series, [[x + symbol / 2, y - 3]]));
    lines.forEach((line, i) => marks.push(textAt(line, x + symbol + 3, (y += i && LEADING))));
    x += lines.length > 1 ? WIDTH : width + 7;
  }
  return y;
}

// `order` is the line's place from 0 to 1 among its panel's.
function lineMarks({ series, kind, points }, at, order) {
  const places = points.map(({ x, y }) => at(x, y));
  if (kind === "path") {
    const rings = [[]];
    for (const place of places) Number.isNaN(place[0]) ? rings.push([]) : rings.at(-1).push(place);
    return [(series.tint ? tinted : stroked)(series, rings.filter((ring) => ring.length))];
  }
  if (kind === "steps") {
    const corners = places.flatMap((place, i) => (i ? [[place[0], places[i - 1][1]], place] : [place]));
    // Staggered markers keep curves that coincide visible.
    const across = range(4).map((i) => places[0][0] + ((places.at(-1)[0] - places[0][0]) * (i + order)) / 4);
    const on = across.map((x) => [x, places.findLast((place) => place[0] <= x)[1]]);
    return [stroked(series, [corners]), ...markers(series, on)];
  }
  const marks = series.dashes ? [stroked(series, [places])] : [];
  if (points[0].low !== undefined) {
    const [lows, highs] = ["low", "high"].map((end) => points.map((point) => at(point.x, point[end])));
    const bars = { ...stroked(series, lows.map((low, i) => [low, highs[i]])), width: 0.7, dashes: [] };
    marks.unshift(kind === "curve" ? tinted(series, [[...lows, ...highs.toReversed()]]) : bars);
  }
  const stride = series.dashes ? Math.ceil(points.length / MOST_MARKERS) : 1;
  const isMarked = (i) => (kind === "curve" ? i === points.length - 1 : i % stride === 0 || points[i].missed);
  const marked = (hollow) => places.filter((_, i) => isMarked(i) && points[i].missed === hollow);
  return [...marks, ...markers(series, marked(false)), ...markers(series, marked(true), true)];
}

// The tiles, and a colour bar to the right of `box`.
function heatMarks({ tiles, limits: [worst, best], unit }, at, box) {
  const shade = (value) => (best === worst ? 0 : (value - worst) / (best - worst));
  const [marks, outlines] = [[], []];
  for (const { x, y, value, text, best: isBest } of tiles) {
    const [[left, top], [right, bottom]] = [at(x - 0.5, y + 0.5), at(x + 0.5, y - 0.5)];
    const rings = [rectangle(left, top, right - left, bottom - top)];
    const fill = data.ramp[Math.round(shade(value) * (data.ramp.length - 1))];
    marks.push({ rings, fill, stroke: fill, width: 0.2, hint: text + unit });
    const fits = textWidth(text, 7) < right - left - 1 && bottom - top > 8;
    // These two colours are not those of the theme, as the tiles keep theirs in the dark.
    const look = { size: 7, anchor: 0.5, fill: shade(value) > 0.45 ? "#010101" : "#fefefe" };
    const label = fits ? text : text.replace(/[^*]/g, "");
    if (label) outlines.push(textAt(label, (left + right) / 2, (top + bottom) / 2 + 2.5, look));
    if (isBest) outlines.push({ rings: [[...rings[0], ...rings[0].slice(0, 2)]], stroke: "#d81b3c", width: 1.8 });
  }
  const [x, step] = [box.right + 5, (box.bottom - box.top - 22) / data.ramp.length];
  const bar = data.ramp.map((fill, i) => ({ rings: [rectangle(x, box.bottom - 11 - i * step, 7, -step - 0.3)], fill }));
  const end = (value, y) => textAt(number(value) + unit, x - 1, y, { size: 7 });
  return [...marks, ...outlines, ...bar, end(best, box.top + 7), end(worst, box.bottom - 1)];
}

function drawn(panel) {
  const marks = [];
  const points = panel.lines.flatMap((line) => line.points).filter(({ x }) => !Number.isNaN(x));
  const heights = points.flatMap(({ y, low = y, high = y }) => [low, high]);
  const x = scaleOf(panel.x, points.map((point) => point.x));
  const y = scaleOf(panel.y, panel.rule ? [...heights, panel.rule] : heights);

  const box = { top: heading(marks, panel) + 7, right: WIDTH - (panel.heat ? 34 : 10) };
  const guess = panel.to_scale ? (195 * y.span) / x.span : panel.heat && !panel.y.label ? 44 : 130;
  const [yTicks, yLabel] = [y.ticks(guess, () => 14), wrapped(panel.y.label, TYPE, Math.max(guess, 60) + 20)];
  box.left = 8 + LEADING * yLabel.length + Math.max(6, most(yTicks.map(([, label]) => textWidth(label, TYPE))));
  const width = box.right - box.left;
  const height = panel.to_scale ? (width * y.span) / x.span : guess;
  box.bottom = box.top + height;
  const at = (a, b) => [box.left + x.share(a) * width, box.bottom - y.share(b) * height];
  const rule = (ends, stroke, more) => marks.push({ rings: [ends], stroke, width: 0.6, ...more });

  for (const [value, label] of x.ticks(width, (text) => textWidth(text, TYPE) + 7)) {
    const across = box.left + x.share(value) * width;
    if (panel.grid) rule([[across, box.top], [across, box.bottom]], gridColour);
    rule([[across, box.bottom], [across, box.bottom + 3]], ink);
    const middle = Math.min(across, WIDTH - 1 - textWidth(label, TYPE) / 2);
    marks.push(textAt(label, middle, box.bottom + 12, { anchor: 0.5 }));
  }
  for (const [value, label] of yTicks) {
    const up = box.bottom - y.share(value) * height;
    if (panel.grid) rule([[box.left, up], [box.right, up]], gridColour);
    rule([[box.left - 3, up], [box.left, up]], ink);
    marks.push(textAt(label, box.left - 5, up + 3, { anchor: 1 }));
  }
  if (panel.rule) {
    const up = box.bottom - y.share(panel.rule) * height;
    rule([[box.left, up], [box.right, up]], grey, { dashes: [4, 2.5] });
  }
  rule([[box.left, box.top], [box.left, box.bottom], [box.right, box.bottom]], ink);
  if (panel.heat) marks.push(...heatMarks(panel.heat, at, box));
  panel.lines.forEach((line, i) => marks.push(...lineMarks(line, at, (i + 0.5) / panel.lines.length)));
  for (const [a, b, label] of panel.labels ?? []) {
    const [across, up] = at(a, b);
    const ground = rectangle(across + 3, up - 11, textWidth(label, TYPE) + 2, TYPE);
    marks.push({ rings: [ground], fill: paper, opacity: 0.85 }, textAt(label, across + 4, up - 4));
  }

  yLabel.forEach((line, i) => {
    marks.push(textAt(line, 8 + LEADING * i, box.top + height / 2, { anchor: 0.5, upright: true }));
  });
  let bottom = box.bottom + 13;
  for (const line of wrapped(panel.x.label, TYPE, width)) {
    marks.push(textAt(line, box.left + width / 2, (bottom += LEADING), { anchor: 0.5 }));
  }
  return { marks, height: Math.ceil(bottom + 4) };
}
