// The report's data, as payload.py packs it, and what all the other scripts share.

const bytesOf = (text) => {
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
};

function unpacked(name) {
  const packed = new Response(bytesOf(atob(document.getElementById(`packed-${name}`).textContent)));
  return new Response(packed.body.pipeThrough(new DecompressionStream("gzip")));
}

const data = await unpacked("json").json();
const numbers = new Float32Array(await unpacked("numbers").arrayBuffer());
const starts = [0];
for (const length of data.arrays) starts.push(starts.at(-1) + length);
const array = (place) => Array.from(numbers.subarray(starts[place], starts[place + 1]));

// What the reader has chosen: whether each problem is in view, the solvers, and the curves.
const view = { problems: [], solvers: new Set(), show: "", against: "", spacing: "log" };

const range = (count) => Array.from({ length: count }, (_, i) => i);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const counted = new Intl.NumberFormat("en").format;

// Children that are strings become text, never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (label, onclick) => element("button", { type: "button", onclick }, label);

function downloadButton(label, name, contents) {
  const made = button(label, () => {
    const href = URL.createObjectURL(new Blob([contents()]));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  });
  made.setAttribute("aria-label", `${label}: save ${name}`);
  return made;
}

// "12 of 300 panels", and a button that doubles them. It stays, so the keyboard keeps its place.
function pager(noun, first, redraw) {
  const [count, state] = [element("span"), { limit: first }];
  const more = button("Show more", () => {
    state.limit *= 2;
    redraw();
  });
  state.nodes = [count, more];
  state.reset = () => (state.limit = first);
  state.take = (items) => {
    count.hidden = more.hidden = items.length <= state.limit;
    count.textContent = `${counted(state.limit)} of ${counted(items.length)} ${noun}`;
    return items.slice(0, state.limit);
  };
  return state;
}
