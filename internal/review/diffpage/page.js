
if (byId("data")) showChanges(JSON.parse(byId("data").textContent));
