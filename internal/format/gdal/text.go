package gdal

// GMLAsText is GML for a caller that knows the types of its values, and so takes them all as text.
var GMLAsText = &Format{name: GML.name, driver: GML.driver, stage: GML.stage, settings: GML.settings}

// Install tells a publisher how to get GDAL.
const Install = install
