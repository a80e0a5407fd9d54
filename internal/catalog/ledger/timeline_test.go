package ledger

import (
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/test/testenv"
)

func at(text string) int64 {
	moment, _ := time.Parse(time.RFC3339, "2026-03-"+text+"Z")
	return moment.UnixMilli()
}

var march = Ledger{
	{Version: "1.0.0", Snapshot: 1, Created: at("02T23:59:59.999")},
	{Version: "1.1.0", Snapshot: 2, Parent: 1, Created: at("04T00:00:00")},
	{Version: "1.2.0", Snapshot: 3, Parent: 2, Created: at("04T12:00:00")},
	{Version: "1.3.0", Snapshot: 4, Parent: 2, Created: at("09T12:00:00")},
}

func TestADayMeansTheVersionThatWasCurrentAtItsEnd(t *testing.T) {
	rollbacks := []Rollback{
		{Version: "1.0.0", At: at("06T08:00:00")}, {At: at("07T08:00:00")}, {Version: "1.1.0", At: at("08T08:00:00")},
	}
	timeline := march.Timeline(rollbacks, 4)
	for date, want := range map[string]string{
		"2026-03-02": "1.0.0", "2026-03-03": "1.0.0", "2026-3-4": "1.2.0", "2026-03-05": "1.2.0",
		"2026-03-06": "1.0.0", "2026-03-08": "1.1.0", "2026-03-09": "1.3.0", "2999-01-01": "1.3.0",
	} {
		entry, err := timeline.On("parks", date)
		testenv.Must(t, err)
		testenv.Equal(t, date, entry.Version, want)
	}
	_, err := timeline.On("parks", "2026-03-01")
	testenv.Fails(t, err, backend.ErrNotFound, "no version yet on 2026-03-01; its first, 1.0.0, is of 2026-03-02")
	_, err = timeline.On("parks", "2026-03-07")
	testenv.Fails(t, err, backend.ErrNotFound, "all were withdrawn")
	_, err = timeline.On("parks", "2026-02-30")
	testenv.Fails(t, err, backend.ErrInvalid, "not a day")
}

func TestRollbacksThatNobodyRecordedAreInTheTimeline(t *testing.T) {
	var steps []string
	for _, m := range march.Timeline(nil, 1) {
		if m.Rollback {
			steps = append(steps, "back to")
		}
		steps = append(steps, m.To.Version)
	}
	want := []string{"1.0.0", "1.1.0", "1.2.0", "back to", "1.1.0", "1.3.0", "back to", "1.0.0"}
	testenv.Equal(t, "steps", steps, want)
}
