package source

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/retry"
	"portolan/internal/format/spool"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
)

// Result is what has been fetched.
type Result struct {
	Spec
	service.About
	Path string // It is empty if the source has not changed.
	Time time.Time
}

var untilSteady = retry.Policy{
	Tries: limits.SourceReadings, FirstPause: 500 * time.Millisecond, LongestPause: 10 * time.Second,
	Retryable: func(err error) bool { return errors.Is(err, service.ErrUnsteady) },
}

// Fetch puts the whole source in a file in dir, unless it still has a revision.
// The source has a Name by now, or else is a file, which gets one like stem if its address gives none.
func (s *Source) Fetch(ctx context.Context, dir, stem, revision string) (*Result, error) {
	r := new(Result)
	err := retry.Do(ctx, untilSteady, func() error {
		r.Time = time.Now().UTC().Truncate(time.Second)
		switch {
		case s.service != nil:
			return s.read(ctx, r, dir, revision)
		case isWeb(s.address):
			return s.download(ctx, r, dir, stem, revision)
		}
		return s.downloadObject(ctx, r, dir, stem, revision)
	})
	s.env.Progress(backend.Progress{Name: s.Name})
	if errors.Is(err, service.ErrUnchanged) {
		r.Path, r.Revision = "", revision
		err = nil
	}
	if errors.Is(err, service.ErrUnsteady) {
		err = fault.Errorf(backend.ErrConflict, "no whole copy could be had in %d readings: %v; try again later",
			limits.SourceReadings, err)
	}
	if err != nil {
		return nil, s.explain(err)
	}
	r.Spec = s.Spec
	r.Private = s.isPrivate()
	r.Title, r.License = s.hide(web.Clip(r.Title)), s.hide(web.Clip(r.License))
	return r, nil
}

func (s *Source) read(ctx context.Context, r *Result, dir, revision string) error {
	r.Path = filepath.Join(dir, strings.TrimSuffix(path.Base(s.Name), path.Ext(s.Name))+spool.Extension)
	out, err := spool.Create(r.Path)
	if err != nil {
		return err
	}
	defer out.Close()
	progress := func(done, total, bytes int64) {
		whole := float64(bytes) * float64(max(total, done+1)) / float64(max(done, 1))
		s.env.Progress(backend.Progress{Name: s.Name, Done: bytes, Total: int64(whole)})
	}
	sink := &service.Sink{Writer: out, Progress: progress}
	request := service.Request{Layer: s.Layer, Where: s.Where, Revision: revision, Scratch: dir, Notef: s.notef}
	r.About, err = s.service.Read(ctx, request, sink)
	if err != nil {
		return err
	}
	isService := s.Kind != PostGIS // A database has no standard that it could have mistaken, and echoes no request.
	if isService || s.Axes != "" {
		if err := sink.SettleAxes(s.Axes, r.Box, s.notef); err != nil {
			return err
		}
	}
	for i, c := range out.Columns {
		if isService && c.Description != "" {
			out.Columns[i].Description = s.hide(c.Description)
		}
	}
	if err := out.Finish(); err != nil {
		return err
	}
	return out.Close()
}
