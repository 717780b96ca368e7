// What sums up many problems is worked out again for those in view, as race.py does for all.

// Three digits, like `number` in words.py.
function number(value) {
  if (value === 0) return "0";
  if (value >= 99.95 && value < 1e6) return value.toFixed(0);
  const isPlain = value >= 1e-4 && value < 1e6;
  return (isPlain ? value.toPrecision(3) : value.toExponential(2)).replace("e+", "e");
}

// For each solver in view that ran, its seconds on the problems that all of them ran, and the best there.
function standings(race) {
  const asked = race.times.filter((_, i) => view.problems[race.problems[i]]);
  const hasRun = (c) => view.solvers.has(data.solvers[c]) && asked.some((row) => row[c] !== null);
  const columns = range(data.solvers.length).filter(hasRun);
  const rows = asked
    .filter((row) => columns.every((c) => row[c] !== null))
    .map((row) => columns.map((c) => (row[c] < 0 ? Infinity : row[c])));
  const best = rows.map(least);
  if (!rows.length) return [];
  return columns.map((c, i) => ({ solver: data.solvers[c], times: rows.map((row) => row[i]), best }));
}

function rankingRows(race) {
  const ranked = standings(race).map(({ solver, times, best }) => {
    const logs = times.map((time) => Math.log((time < Infinity ? time : race.penalty) + race.shift));
    return {
      solver,
      problems: times.length,
      unsolved: times.filter((time) => time === Infinity).length,
      fastest: times.filter((time, i) => time < Infinity && time === best[i]).length,
      mean: Math.exp(sum(logs) / logs.length) - race.shift,
    };
  });
  ranked.sort((a, b) => a.mean - b.mean);
  return ranked.map(({ solver, problems, unsolved, fastest, mean }) => {
    const [ratio, isCharged] = [mean / ranked[0].mean, unsolved || ranked[0].unsolved];
    const cells = [solver, `${problems - unsolved} of ${problems}`, `${fastest}`];
    cells.push(unsolved ? `${unsolved} unsolved` : number(mean));
    cells.push(unsolved === problems ? "-" : `${number(ratio)}x${isCharged ? " with penalties" : ""}`);
    return { cells, marks: `   ${unsolved ? "s" : ratio === 1 ? "b" : " "}${isCharged ? "s" : ""}` };
  });
}

// The steps of each solver's profile, which run on to a common edge.
function profileSteps(race) {
  const profiles = standings(race).map(({ solver, times, best }) => {
    const ratios = times.map((time, i) => time / best[i]).filter(Number.isFinite);
    const shares = new Map([[1, 0]]);
    ratios.sort((a, b) => a - b).forEach((ratio, i) => shares.set(ratio, (i + 1) / times.length));
    return { solver, x: [...shares.keys()], y: [...shares.values()] };
  });
  const edge = Math.max(2, most(profiles.map(({ x }) => x.at(-1))) ** 1.08);
  return profiles.map(({ solver, x, y }) => ({ solver, x: [...x, edge], y: [...y, y.at(-1)] }));
}

function geometricMeans(table, rows) {
  return table.footer.map((text, column) => {
    if (column <= table.keys) return text;
    const ratios = rows.map(({ place }) => table.values[place][column]).filter((v) => v !== null);
    if (!ratios.length) return "-";
    const share = ratios.length < rows.length ? ` (${ratios.length} of ${rows.length})` : "";
    return `${number(Math.exp(sum(ratios.map(Math.log)) / ratios.length))}x${share}`;
  });
}
