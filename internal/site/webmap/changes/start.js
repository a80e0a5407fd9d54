
// Sets the icons of the kinds of change, now and whenever the colours do change.
function followTheme(state, onChange) {
  const icons = document.head.appendChild(element("style", {}));
  const apply = () => {
    state.theme = readSigns();
    icons.textContent = KINDS.map((_, kind) => `
      i[data-kind="${kind}"] { background-image: url(${state.theme.markers[kind].toDataURL()}); }
      i[data-area="${kind}"] { background-image: url(${state.theme.patterns[kind].toDataURL()}); color: ${state.theme.lines[kind]}; }`).join("");
    onChange();
  };
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", apply);
  apply();
}

function withShapes(f) {
  [f.before, f.after] = [f.before, f.after ?? f.spot].map((shape) => shape && decode(shape));
  f.shape = f.after ?? f.before;
  return f;
}

// A feature's rank is low if it comes early in its kind's sample and the kind is common,
// so the lowest ranks have the kinds in about their true proportions.
function mixKinds({ features, grid }) {
  const totals = KINDS.map((_, kind) => (grid?.cells ?? []).reduce((sum, cell) => sum + cell[2 + kind], 1));
  const seen = [0, 0, 0];
  for (const feature of features) feature.rank = seen[feature.kind]++ / totals[feature.kind];
  features.sort((a, b) => a.rank - b.rank);
}

// Shows changes in the template "changes".
function showChanges(data) {
  const { total } = data;
  const state = { layers: { 0: true, 1: true, 2: true, former: true, backdrop: true, grid: true }, shown: [] };
  let map, list, searched;
  followTheme(state, () => map?.redraw());
  if (!byId("list")) return;
  const sampled = new Map(data.features.map((f) => [f.n, labelled(withShapes(f))]));
  mixKinds(data);

  function select(feature) {
    showDetail(feature);
    list.select(feature);
    if (map) map.selected = feature;
    map?.redraw();
  }

  function show(features, wanted, status) {
    state.shown = features.filter((f) => state.layers[f.kind]);
    list.list(state.shown, wanted);
    byId("matches").textContent = status(counted(state.shown.length));
    select(state.shown.includes(list.selected) ? list.selected : undefined);
  }

  async function refilter() {
    const turn = searched = {};
    const wanted = byId("search").value.trim().toLowerCase();
    const inSample = data.features.filter((f) => f.text.includes(wanted));
    const all = `${counted(sampled.size)} ${sampled.size < total ? "sampled " : ""}${sampled.size === 1 ? "change" : "changes"}`;
    if (!wanted || !data.index) return show(inSample, wanted, (n) => (n === counted(sampled.size) ? all : `${n} of ${all}`));
    show(inSample, wanted, () => `Searching ${counted(data.index.count)} changes…`);
    const found = await searchIndex(data.index, wanted, () => turn !== searched);
    if (!found) return;
    const others = found.filter((f) => !sampled.has(f.n)).map(withShapes);
    map?.arrange(others.map((f) => f.shape).filter(Boolean), []);
    const { count, withValues } = data.index;
    show([...inSample, ...others], wanted, (n) => [
      `${found.length >= MOST_FOUND ? "At least " : ""}${n} of ${count < total ? "the first " : ""}${counted(count)} changes`,
      withValues < count && `past the first ${counted(withValues)}, only keys and names are searched`,
    ].filter(Boolean).join("; "));
  }

  list = new ChangeList((feature) => {
    select(feature);
    if (feature) map?.show(feature);
  });
  if (byId("map") && (data.grid?.cells.length || data.features.some((f) => f.shape))) {
    map = new ChangeMap(data, state, select);
    const hasAreas = data.features.some((f) => f.shape?.[0][0] === SHELL);
    for (const swatch of document.querySelectorAll("[data-area]")) swatch.hidden = !hasAreas;
  } else {
    byId("map")?.parentNode.remove();
    byId("explorer").classList.add("mapless");
  }
  const optional = { former: data.features.some((f) => f.moved), backdrop: map?.backdrop.length, grid: data.grid };
  for (const toggle of document.querySelectorAll("[data-layer]")) {
    const { layer } = toggle.dataset;
    toggle.parentNode.hidden = layer in optional && !(map && optional[layer]);
    toggle.checked = true; // a browser may have restored it
    toggle.addEventListener("change", () => {
      state.layers[layer] = toggle.checked;
      refilter();
    });
  }
  byId("search").addEventListener("input", refilter);
  refilter();
}
