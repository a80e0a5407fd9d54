package changes

import (
	"context"
	"io"

	"portolan/internal/review/diffpage"
	"portolan/internal/site/webmap"
)

// Part compares for a page that shows several collections, which share its room.
func (r Request) Part(ctx context.Context, several int) (*diffpage.Comparison, error) {
	const withAllRoom, mostShares = 4, 50
	shares := min(max(1, several/withAllRoom), mostShares)
	room := webmap.ReviewRoom
	room.Features, room.Bytes = room.Features/shares, room.Bytes/shares
	page := r.newPage(room)
	report, err := r.compare(ctx, page, nil)
	if err != nil {
		return nil, err
	}
	if page.Seen > 0 {
		if err := r.To.Sample(ctx, int64(webmap.BackdropShapes/shares), page.Context); err != nil {
			return nil, err
		}
	}
	return diffpage.NewComparison(r.summarize(report), page)
}

// WriteReview writes the page of a review, whole or not at all.
func WriteReview(path string, review *diffpage.Review) error {
	var files pending
	defer files.discard()
	if err := files.write(path, func(out io.Writer) error { return diffpage.WriteReview(out, review) }); err != nil {
		return err
	}
	return files.commit()
}
