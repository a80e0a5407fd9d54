package store

import "io"

// Counting returns a body for Put that reports its position as it is read.
func Counting(body io.ReadSeeker, report func(position int64)) io.ReadSeeker {
	return &counting{body: body, report: report}
}

type counting struct {
	body     io.ReadSeeker
	report   func(int64)
	position int64
}

func (c *counting) Read(p []byte) (int, error) {
	n, err := c.body.Read(p)
	c.position += int64(n)
	c.report(c.position)
	return n, err
}

func (c *counting) Seek(offset int64, whence int) (position int64, err error) {
	c.position, err = c.body.Seek(offset, whence)
	return c.position, err
}
