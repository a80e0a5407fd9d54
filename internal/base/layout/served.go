package layout

// Served holds the static tree that a server shows of a shared database. Its last name is the
// root catalog's ID, so that no server's own folder shows in it. It is safe to delete.
const Served = Home + "/served/catalog"
