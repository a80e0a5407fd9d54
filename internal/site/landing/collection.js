
if (document.body.dataset.preview) loadSample(document.body.dataset.preview).then(showPreview);
