
if (document.body.dataset.preview) load(document.body.dataset.preview).then(showPreview);
