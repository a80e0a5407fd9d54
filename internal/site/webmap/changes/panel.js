
const iconOf = (kind) => element("i", { "data-kind": kind });
const editsOf = (f) => [...(f.moved ? ["geometry"] : []), ...(f.values ?? []).filter((v) => v[3]).map((v) => v[0])].join(", ");

function cellOf(value, tag) {
  if (value === 0) return element("td", {}, element("em", {}, "no column"));
  return element("td", {}, tag ? element(tag, {}, textOf(value)) : textOf(value));
}

function rowOf(f, [name, before, after, edited]) {
  const head = element("th", { scope: "row" }, name, edited ? element("span", { class: "unseen" }, " (changed)") : "");
  const cells = [[cellOf(after)], [cellOf(before)], [cellOf(before, edited && "del"), cellOf(after, edited && "ins")]][f.kind];
  return element("tr", edited ? { class: "edited" } : {}, head, ...cells);
}

function showDetail(f) {
  const note = (text) => element("p", { class: "muted" }, text);
  if (!f) return byId("detail").replaceChildren(note("Select a feature to see its values before and after."));
  const heads = ["Column", ...[["After"], ["Before"], ["Before", "After"]][f.kind]];
  byId("detail").replaceChildren(
    element("h2", {}, iconOf(f.kind), `${KINDS[f.kind]}: ${f.title}`),
    !f.shape && byId("map") ? note("It has no position, so it is not on the map.") : "",
    f.spot ? note("The map shows only where it starts.") : "",
    f.moved ? note(f.before ? (f.after ? "Its geometry changed; the former one is dashed." : "It no longer has a geometry to draw.") : "Its geometry changed.") : "",
    !f.values ? note("This page had no room for its values. portolan diff --output writes them.") : element("table", {},
      element("thead", {}, element("tr", {}, ...heads.map((text) => element("th", {}, text)))),
      element("tbody", {}, ...f.values.map((values) => rowOf(f, values)))),
    f.more ? note(`${counted(f.more)} more columns are not shown.`) : "",
    f.thinned ? note("Its geometry is simplified on this page.") : "");
  byId("detail").scrollTop = 0;
}

const ROW = 36; // pixels

const collator = new Intl.Collator("en", { numeric: true });

// ChangeList is a listbox. Only the rows near its window exist.
class ChangeList {
  constructor(onPick) {
    Object.assign(this, { onPick, box: byId("list") });
    this.box.addEventListener("keydown", (e) => this.press(e));
    this.box.addEventListener("scroll", () => this.render());
  }

  // A change whose key is what was searched for comes first.
  list(features, wanted) {
    const rank = (f) => (wanted && hasKey(f, wanted) ? -1 : f.kind);
    this.shown = [...features].sort((a, b) => rank(a) - rank(b) || collator.compare(a.title, b.title));
    this.box.style.setProperty("--length", `${this.shown.length * ROW}px`);
    this.box.hidden = !this.shown.length;
    this.box.scrollTop = 0;
  }

  render() {
    const first = Math.max(0, Math.floor(this.box.scrollTop / ROW) - 30);
    this.box.replaceChildren(...this.shown.slice(first, first + 100).map((f, i) => this.row(f, first + i)));
  }

  row(f, place) {
    const row = element("li", {
      id: `change-${place}`, role: "option", style: `top: ${place * ROW}px; height: ${ROW}px`,
      "aria-selected": f === this.selected, "aria-posinset": place + 1, "aria-setsize": this.shown.length,
    }, iconOf(f.kind), element("span", {}, f.title),
    element("span", { class: "muted" }, f.kind === CHANGED ? `changed ${editsOf(f)}` : KINDS[f.kind].toLowerCase()));
    row.addEventListener("click", () => this.onPick(f));
    return row;
  }

  // It scrolls the list alone, so that a click on the map does not move the page.
  select(feature) {
    this.selected = feature;
    const [box, place] = [this.box, this.shown.indexOf(this.selected)];
    if (place >= 0) box.scrollTop = Math.min(place * ROW, Math.max(box.scrollTop, (place + 1) * ROW - box.clientHeight));
    this.render();
    box.setAttribute("aria-activedescendant", place < 0 ? "" : `change-${place}`);
  }

  press(e) {
    if (e.key === "Escape") return this.onPick(undefined);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, Home: -Infinity, End: Infinity, Enter: 0, " ": 0 }[e.key];
    if (step === undefined) return;
    e.preventDefault();
    this.onPick(this.shown[Math.max(0, Math.min(this.shown.length - 1, this.shown.indexOf(this.selected) + step))]);
  }
}
