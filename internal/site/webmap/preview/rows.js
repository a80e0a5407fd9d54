
const PAGE_ROWS = 10;

// RowTable shows the sampled rows a page at a time.
class RowTable {
  constructor(data, onPick) {
    Object.assign(this, { data, onPick });
    const heads = data.columns.map((c) => element("th", { scope: "col", class: c.numeric ? "number" : "" }, c.name, c.unit ? ` (${c.unit})` : ""));
    if (onPick) heads.unshift(element("th", { scope: "col" }, element("span", { class: "unseen" }, "Map")));
    byId("row-head").replaceChildren(...heads);
    byId("row-search").addEventListener("input", () => this.filter());
    byId("row-previous").addEventListener("click", () => this.render(this.first - PAGE_ROWS));
    byId("row-next").addEventListener("click", () => this.render(this.first + PAGE_ROWS));
    this.filter();
  }

  filter() {
    const wanted = byId("row-search").value.trim().toLowerCase();
    this.shown = this.data.features.filter((f) => !wanted || f.values.some((value) => value?.toLowerCase().includes(wanted)));
    this.render(0);
  }

  render(first) {
    const { shown, data } = this;
    if (first < 0 || (first > 0 && first >= shown.length)) return;
    const page = shown.slice(this.first = first, first + PAGE_ROWS);
    byId("row-body").replaceChildren(...page.map((f, i) => this.row(f, first + i + 1)));
    byId("row-previous").setAttribute("aria-disabled", first === 0);
    byId("row-next").setAttribute("aria-disabled", first + PAGE_ROWS >= shown.length);
    const sample = data.total > data.rows.length ? ` in a sample of the ${counted(data.total)} rows` : "";
    byId("row-status").textContent = `${page.length ? `${counted(first + 1)}–${counted(first + page.length)} of ${counted(shown.length)}` : "No match"}${sample}`;
  }

  row(f, number) {
    const cells = f.values.map((value, i) => element("td", { class: this.data.columns[i].numeric ? "number" : "" }, textOf(value)));
    const button = element("button", { type: "button", "aria-label": `Show row ${number} on the map` }, "Show");
    button.addEventListener("click", () => this.onPick(f));
    if (this.onPick) cells.unshift(element("td", { class: "locate" }, f.shape ? button : ""));
    return element("tr", {}, ...cells);
  }
}

function showValues(columns, f) {
  byId("popup").hidden = !f;
  if (!f) return;
  const found = f.properties?.();
  byId("values").replaceChildren(...columns.map(({ name, unit }, i) => {
    const value = found ? found.get(name) ?? null : f.values[i];
    return element("tr", {}, element("th", { scope: "row" }, name), element("td", {}, textOf(value), unit && value ? ` ${unit}` : ""));
  }));
}

// Shows a preview in those of the templates "preview" and "rows" that the page has.
function showPreview(data) {
  if (!data?.rows.length) {
    for (const note of document.querySelectorAll("#coverage, #row-status")) note.textContent = "No sample of the data could be read.";
    return;
  }
  data.features = data.rows.map(([shape, ...values]) => ({ shape: shape && decode(shape), values }));
  let map;
  const select = (feature) => {
    showValues(data.columns, map.selected = feature);
    map.redraw();
  };
  if (byId("map") && data.features.some((f) => f.shape)) {
    map = new PreviewMap(data, select);
    byId("popup-close").addEventListener("click", () => {
      select(undefined);
      map.canvas.focus();
    });
  } else if (byId("map")) {
    byId("coverage").textContent = "These features have no geometry to draw.";
  }
  const locate = (feature) => {
    select(feature);
    map.show(feature);
    map.canvas.focus();
  };
  if (byId("row-body")) new RowTable(data, map && locate);
}
