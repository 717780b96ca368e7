// Text widths, ranges and ticks. Lengths are in points.

const textWidth = (text, size) =>
  (size * sum([...text].map((letter) => data.font.glyphs[letter]?.[1] ?? 1000))) / 1000;

// Lines break between words, or inside one that is longer than a line.
function wrapped(text, size, room) {
  const lines = [""];
  for (const word of text.split(" ")) {
    const joined = `${lines.at(-1)} ${word}`.trim();
    if (textWidth(joined, size) <= room) lines[lines.length - 1] = joined;
    else {
      if (lines.at(-1)) lines.push("");
      for (const letter of word) {
        if (textWidth(lines.at(-1) + letter, size) > room) lines.push("");
        lines[lines.length - 1] += letter;
      }
    }
  }
  return lines.filter(Boolean);
}

function power(value) {
  const [digits, exponent] = value.toExponential(3).split("e").map(Number);
  const raised = [...`${exponent}`].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit] ?? "⁻").join("");
  return digits === 1 ? `10${raised}` : `${digits}×10${raised}`;
}

// Whole decades are written as powers once they are many; other ticks read better plain.
function labelled(ticks, areDecades) {
  const [low, high] = areDecades ? [1e-2, 1e3] : [1e-4, 1e5];
  const arePlain = ticks.every((tick) => !tick || (Math.abs(tick) >= low && Math.abs(tick) <= high));
  const label = (tick) => (arePlain || !tick ? `${tick}` : power(tick)).replace(/^-/, "−");
  return ticks.map((tick) => [tick, label(tick)]);
}

// Sets of [value, label], from the finest to the coarsest.
function* candidates(axis, low, high) {
  const rounded = (values) => values.map((value) => Number(value.toPrecision(12)));
  const between = (first, last) => range(last - first + 1).map((i) => first + i);
  const inside = (values) => rounded(values).filter((value) => value >= low && value <= high);
  if (axis.ticks) {
    const ticks = axis.ticks.filter(([value]) => value >= low && value <= high);
    for (let stride = 1; ; stride++) yield ticks.filter((_, i) => i % stride === 0);
  }
  if (!axis.log || high < 6 * low) {
    for (let decade = 10 ** Math.floor(Math.log10((high - low) / 10)); ; decade *= 10) {
      for (const step of [decade, 2 * decade, 5 * decade].filter((each) => !axis.count || each >= 1)) {
        yield labelled(inside(between(Math.floor(low / step), Math.ceil(high / step)).map((i) => i * step)));
      }
    }
  }
  const powers = between(Math.floor(Math.log10(low)), Math.ceil(Math.log10(high)));
  for (const digits of [[1, 2, 5], [1, 3]]) {
    yield labelled(inside(powers.flatMap((each) => digits.map((digit) => digit * 10 ** each))));
  }
  for (let stride = 1; ; stride++) {
    yield labelled(inside(powers.filter((each) => each % stride === 0).map((each) => 10 ** each)), true);
  }
}

// `share` maps a value to its place from 0 to 1, and `ticks` finds the finest whose labels fit.
function scaleOf(axis, values) {
  const [to, from] = axis.log ? [Math.log, Math.exp] : [Number, Number];
  let [low, high] = (axis.limits ?? [axis.count ? 0 : least(values), most(values)]).map(to);
  if (!axis.limits) {
    const isFlat = high - low <= 1e-6 * Math.abs(high);
    const margin = isFlat ? (axis.log ? 0.7 : 0.05 * Math.abs(high) || 1) : 0.05 * (high - low);
    [low, high] = [low - margin, high + margin];
  }
  const share = (value) => (to(value) - low) / (high - low);
  function ticks(length, roomFor) {
    let finer = [];
    for (const found of candidates(axis, axis.limits?.[0] ?? from(low), axis.limits?.[1] ?? from(high))) {
      const fits = found.slice(1).every(([value, label], i) => {
        const [before, earlier] = found[i];
        return (share(value) - share(before)) * length >= (roomFor(label) + roomFor(earlier)) / 2;
      });
      // One tick alone gives no scale.
      if (found.length < 2 && finer.length) return [finer[0], finer.at(-1)];
      if (fits && (axis.ticks || found.length <= 7)) return found;
      finer = found;
    }
  }
  return { share, ticks, span: high - low };
}
