
showChanges(JSON.parse(byId("data").textContent), Number(byId("data").dataset.total));
