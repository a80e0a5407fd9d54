package contents

import (
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// Features are the rows of one incremental asset, or of an export of it.
type Features struct {
	rowset.Described
	Files []dataset.File
}

// Rows returns them as a set.
func (f *Features) Rows() dataset.Set { return dataset.Set{Fields: f.Fields, Files: f.Files} }

// Features returns an asset's rows, which can be read until Close. It returns nil unless the version
// has the asset, and that is incremental.
func (v *Version) Features(name string) *Features {
	a, _ := v.Record.Assets.Find(name)
	if a.Set == nil {
		return nil
	}
	set := v.Set(a)
	return &Features{Described: set.Described, Files: set.Data()}
}
