package layout

// Sources is the folder of the addresses that this catalog's user has named or accepted.
const Sources = Home + "/sources"
