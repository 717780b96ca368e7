// A figure shows the panels, lines and points in view. Each panel can be saved alone.

const FIRST_PANELS = 9;

const isSeriesIn = ({ solvers }) => !solvers.length || solvers.some((solver) => view.solvers.has(solver));

function isPanelIn(panel) {
  const series = panel.lines.map(([place]) => data.series[place]).filter(({ solvers }) => solvers.length);
  const isAsked = data.places[panel.place].about.some((problem) => view.problems[problem]);
  return isAsked && (!series.length || series.some(isSeriesIn));
}

function lineInView([series, kind, x, y, { low, high, missed = [], about }], axes) {
  const [xs, ys, lows, highs] = [x, y, low, high].map((place) => (place === undefined ? [] : array(place)));
  const holds = (axis, value) => Number.isFinite(value) && (!axis.log || value > 0);
  const isMissed = (i) => (kind === "curve" ? missed.length > 0 : missed.includes(i));
  const points = range(xs.length)
    .filter((i) => kind === "path" || (holds(axes.x, xs[i]) && holds(axes.y, ys[i])))
    .filter((i) => !about || view.problems[about[i]])
    .map((i) => ({ x: xs[i], y: ys[i], low: lows[i], high: highs[i], missed: isMissed(i) }));
  return { series: data.series[series], kind, points };
}

// The panel as `drawn` takes it.
function inView(panel, spacing) {
  const axes = { x: { ...data.axes[panel.x] }, y: data.axes[panel.y] };
  if (spacing) axes.x.log = spacing === "log";
  let lines = panel.lines.map((line) => lineInView(line, axes));
  if ("race" in panel) {
    lines = profileSteps(data.races[panel.race]).map(({ solver, x, y }) => ({
      ...lines.find(({ series }) => series.label === solver),
      points: x.map((ratio, i) => ({ x: ratio, y: y[i] })),
    }));
    axes.x.limits = [1, lines[0]?.points.at(-1).x];
  }
  lines = lines.filter(({ series, points }) => points.length && isSeriesIn(series));
  const legend = panel.legend?.map((place) => data.series[place]) ?? lines.map(({ series }) => series);
  return {
    ...panel,
    ...axes,
    lines,
    title: data.places[panel.place].title,
    legend: [...new Set(legend)].filter(({ label }) => label),
    heat: panel.heat && { ...panel.heat, tiles: panel.heat.tiles.filter(({ about }) => view.problems[about]) },
    grid: !panel.heat && !panel.legend,
  };
}

function panelNode(chart, panel, isOneOfMany) {
  const drawing = drawn(panel);
  const svg = toSvg(drawing, `${chart.title}: ${panel.title}`);
  const name = `${chart.name} ${panel.title}`.trim().replace(/[^\p{L}\p{N}.=-]+/gu, "_").slice(0, 120);
  const tools = element(
    "p",
    { className: "tools" },
    panel.best && isOneOfMany ? element("b", {}, "Best setting") : "",
    downloadButton("PDF", `${name}.pdf`, () => toPdf(drawing)),
    downloadButton("SVG", `${name}.svg`, () => new XMLSerializer().serializeToString(svg)),
  );
  const note = panel.note ? element("p", { className: "note" }, panel.note) : "";
  return element("div", { className: "panel" }, svg, note, tools);
}

function numbersOf(chart, panels) {
  const rows = panels.flatMap(({ title, lines, heat, x: across, y: up }) => [
    ...(heat?.tiles ?? []).map(({ x, y, value }) => [title, up.ticks[y]?.[1] ?? "", across.ticks[x][1], value]),
    ...lines.flatMap(({ series, points }) =>
      points.filter(({ x }) => !Number.isNaN(x)).map(({ x, y, low = y, high = y }) => [title, series.label, x, y, low, high]),
    ),
  ]);
  const { heat, x, y } = panels[0];
  const header = heat ? [y.label, x.label, chart.name] : ["series", ...chart.columns, "least", "most"];
  return toCsv([["panel", ...header], ...rows]);
}

function figureBlock(node, chart) {
  const { measure, cost } = node.dataset;
  const pages = pager("panels", FIRST_PANELS, draw);
  const opened = (panels) => panels.map((panel) => inView(panel, measure && view.spacing));
  let panels = [];
  const csv = downloadButton("CSV", `${chart.name}.csv`, () => numbersOf(chart, opened(panels)));
  node.querySelector(".tools").append(...pages.nodes);
  node.querySelector("figcaption").append(" ", csv);

  function draw() {
    const shown = opened(pages.take(panels)).filter(({ lines, heat }) => lines.length || heat);
    node.querySelector(".panels").replaceChildren(...shown.map((each) => panelNode(chart, each, panels.length > 1)));
    node.hidden = !shown.length;
  }

  return () => {
    const isChosen = !measure || (measure === view.show && cost === view.against);
    panels = isChosen ? chart.panels.filter(isPanelIn) : [];
    if (panels.length > FIRST_PANELS) panels.sort((a, b) => !!b.best - !!a.best);
    pages.reset();
    draw();
  };
}
