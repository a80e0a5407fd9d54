package layout

// GraphCache has copies of the packs of a commit graph that is kept elsewhere.
const GraphCache = Home + "/cache/graph"
