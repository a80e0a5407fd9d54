
async function showVersion({ changes, preview }) {
  const [data, current] = await Promise.all([load(changes), preview && loadSample(preview)]);
  const shown = data?.features.length ?? 0;
  const notes = [
    data ? data.note : "The changes could not be read.",
    shown && shown < data.total && `This is a sample: ${counted(shown)} of ${counted(data.total)} changes.`,
  ].filter(Boolean);
  Object.assign(byId("note"), { textContent: notes.join(" ") || (shown ? "" : "No feature changed."), hidden: shown && !notes.length });
  byId("explorer").hidden = !shown;
  if (!shown) return;
  if (current?.degrees && data.degrees) data.backdrop = current.rows.map(([shape]) => shape);
  byId("backdrop").textContent = "Current features";
  showChanges(data);
}

if (document.body.dataset.changes) showVersion(document.body.dataset);
