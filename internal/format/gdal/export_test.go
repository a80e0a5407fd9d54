package gdal

// TimeLimit lets a test wait less.
var TimeLimit = &timeLimit
