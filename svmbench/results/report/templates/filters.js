// The controls say what is in view, and the address keeps them, so that a view can be sent.

const forms = [...document.querySelectorAll("form")];
const controls = forms.flatMap((form) => [...form.querySelectorAll("select, input")]);

function groupBlock(node, group) {
  return () => (node.hidden = !group.about.some((problem) => view.problems[problem]));
}

const updates = [...document.querySelectorAll("[data-block]")].map((node) => {
  const block = data.blocks[node.dataset.block];
  return (block.panels ? figureBlock : block.header ? tableBlock : groupBlock)(node, block);
});

function chosen() {
  const isSet = (control) => control.checked || control.selectedIndex > 0;
  return new URLSearchParams(controls.filter(isSet).map(({ name, value }) => [name, value]));
}

function refresh() {
  const asked = chosen();
  const narrowing = data.filters.filter(({ key }) => asked.has(key));
  const places = narrowing.map(({ key, options }) => options.indexOf(asked.get(key)));
  view.problems = range(data.problems).map((i) => narrowing.every(({ of }, k) => of[i] === places[k]));
  view.solvers = new Set(asked.has("solver") ? asked.getAll("solver") : data.solvers);
  for (const { name, value } of document.querySelectorAll("#views select")) view[name] = value;
  for (const update of updates) update();
  for (const section of document.querySelectorAll(".filtered")) {
    section.querySelector(".nothing").hidden = !!section.querySelector(":scope > [data-block]:not([hidden])");
  }
  const status = document.querySelector("[role=status]");
  const counts = `${counted(sum(view.problems))} of ${counted(data.problems)} problems`;
  const isNarrowed = narrowing.length || asked.has("solver");
  if (status) status.textContent = isNarrowed ? `${counts} in view; the verdict covers the whole study.` : "";
}

function remember() {
  refresh();
  const address = new URL(location);
  address.search = chosen();
  history.replaceState(null, "", address);
}

function recall() {
  const asked = new URLSearchParams(location.search);
  for (const control of controls) {
    const values = asked.getAll(control.name);
    if (control.type === "checkbox") control.checked = values.includes(control.value);
    else control.selectedIndex = Math.max(0, [...control.options].findIndex(({ value }) => value === values[0]));
  }
  refresh();
}

for (const form of forms) {
  form.hidden = false;
  form.addEventListener("change", remember);
  form.addEventListener("submit", (event) => event.preventDefault());
  // The event comes before the controls are reset.
  form.addEventListener("reset", () => setTimeout(remember));
}
for (const copy of document.querySelectorAll(".command button")) {
  copy.hidden = false;
  copy.onclick = async () => {
    // Selected first, for the browsers that keep the clipboard from a page.
    getSelection().selectAllChildren(copy.previousElementSibling);
    await navigator.clipboard?.writeText(copy.previousElementSibling.textContent);
  };
}
let lastWidth = innerWidth;
addEventListener("resize", () => lastWidth !== innerWidth && ((lastWidth = innerWidth), refresh()));
addEventListener("popstate", () => `${chosen()}` !== location.search.slice(1) && recall());
recall();
document.getElementById(decodeURIComponent(location.hash.slice(1)))?.scrollIntoView();
document.body.dataset.ready = "";
