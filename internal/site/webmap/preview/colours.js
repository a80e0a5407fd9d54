
// These stay apart for most colour-blind readers, on a light map and on a dark one.
const PALETTE = ["#2f86d6", "#e69f00", "#14a377", "#cc6fa8", "#d55e00", "#56c4e9", "#8c7ae6", "#a39b2a"];

// Colours lets a visitor colour the features by a column that has few values. It starts with the first.
class Colours {
  constructor({ columns, features }, onChange) {
    const choices = columns.map((column, at) => {
      const counts = new Map();
      for (const { values } of features) if (values[at] !== null) counts.set(values[at], (counts.get(values[at]) ?? 0) + 1);
      return { ...column, at, values: [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)) };
    }).filter(({ values }) => values.length > 1 && values.length <= Math.min(PALETTE.length, features.length / 3));
    const select = byId("colour-by");
    select.append(...choices.map(({ name }) => element("option", {}, name)));
    select.selectedIndex = 1 + choices.findIndex((choice) => !choice.numeric);
    byId("colours").hidden = !choices.length;
    const apply = () => {
      this.choice = choices[select.selectedIndex - 1];
      byId("swatches").replaceChildren(...(this.choice?.values ?? [])
        .map((value, i) => element("li", {}, element("i", { style: `background: ${PALETTE[i]}` }), textOf(value))));
      onChange();
    };
    select.addEventListener("change", apply);
    apply();
  }

  of(feature, theme) {
    const { choice } = this;
    if (!choice) return theme.ink;
    if (feature.colouredBy !== choice) {
      const value = feature.values ? feature.values[choice.at] : feature.properties().get(choice.name);
      Object.assign(feature, { colouredBy: choice, colour: PALETTE[choice.values.indexOf(value)] });
    }
    return feature.colour ?? theme.backdrop;
  }
}
