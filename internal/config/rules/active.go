package rules

import "slices"

// Active returns the names of the rules that are on, in the order of Names.
func (r Rules) Active() []string {
	on := map[string]bool{
		RequiredColumns: len(r.RequiredColumns) > 0,
		NotNull:         len(r.NotNull) > 0,
		Unique:          len(r.Unique) > 0 || r.UniqueKey,
		MinRows:         r.MinRows != nil,
		MaxRows:         r.MaxRows != nil,
		MaxRowChange:    r.MaxRowChange != nil,
		Geometry:        r.Geometry,
		Within:          r.Within != nil,
		CRS:             r.CRS.Known(),
		NoBreaking:      r.NoBreaking,
	}
	return slices.DeleteFunc(slices.Clone(Names), func(name string) bool { return !on[name] })
}
