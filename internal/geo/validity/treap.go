package validity

// This file keeps the edges that the line cuts in their order from the lowest, in a treap.

// split parts a treap into the edges for which a point's side is at least least, and the rest.
func (s *sweep) split(id int32, at point, least int) (low, high int32) {
	if id == none {
		return none, none
	}
	e := &s.edges[id]
	if side(e.left, e.right, at) >= least {
		e.upper, high = s.split(e.upper, at, least)
		return id, high
	}
	low, e.lower = s.split(e.lower, at, least)
	return low, id
}

func (s *sweep) join(low, high int32) int32 {
	switch {
	case low == none || high == none:
		return max(low, high)
	case s.edges[low].priority > s.edges[high].priority:
		s.edges[low].upper = s.join(s.edges[low].upper, high)
		return low
	}
	s.edges[high].lower = s.join(low, s.edges[high].lower)
	return high
}

func (s *sweep) highest(id int32) int32 {
	for id != none && s.edges[id].upper != none {
		id = s.edges[id].upper
	}
	return id
}

func (s *sweep) lowest(id int32) int32 {
	for id != none && s.edges[id].lower != none {
		id = s.edges[id].lower
	}
	return id
}
