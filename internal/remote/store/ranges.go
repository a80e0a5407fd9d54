package store

import "context"

// wholeKey marks the context value in which a web server's answer to a range is noted.
type wholeKey struct{}

// ServesRanges reports whether a part of an object can be read without all that comes before it.
// Simple web servers answer every request with the whole object.
func ServesRanges(ctx context.Context, s Store, key string) (bool, error) {
	var whole bool
	body, err := s.Open(context.WithValue(ctx, wholeKey{}, &whole), key, 0, 1)
	if err != nil {
		return false, err
	}
	return !whole, body.Close()
}

// noteWhole tells ServesRanges that a server has ignored a range.
func noteWhole(ctx context.Context) {
	whole, asked := ctx.Value(wholeKey{}).(*bool)
	if asked {
		*whole = true
	}
}
