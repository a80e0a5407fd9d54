package browse

import "portolan/internal/collection/contents"

// Narrow has moved to package contents.
var Narrow = contents.Narrow
