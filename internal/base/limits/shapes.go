package limits

const (
	// RingSteps is the most comparisons spent on finding the holes of one polygon.
	RingSteps = 1 << 30
	// CurveVertices is the most vertices that stand for the curves of one geometry.
	CurveVertices = 1 << 20
)
