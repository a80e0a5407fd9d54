
showChanges(JSON.parse(byId("data").textContent));
