package gdal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
)

// Install tells a publisher how to get GDAL.
const Install = `install GDAL with "apt install gdal-bin", "brew install gdal" or "conda install -c conda-forge gdal"`

var driverLine = regexp.MustCompile(`(?m)^ +(.+?) -[a-z, ]+- \(`)

// findPrograms looks for GDAL, and checks that it has the drivers that the format needs.
func (s *session) findPrograms(ctx context.Context) error {
	ogr2ogr, err := exec.LookPath("ogr2ogr")
	if err != nil {
		return rows.Unreadf("it is %s, which is read with GDAL, and ogr2ogr is not on the PATH; %s", s.name, Install)
	}
	ogrinfo, err := exec.LookPath("ogrinfo")
	if err != nil { // Only ogr2ogr may have been linked to from the PATH.
		real, _ := filepath.EvalSymlinks(ogr2ogr)
		ogrinfo, err = exec.LookPath(filepath.Join(filepath.Dir(cmp.Or(real, ogr2ogr)), "ogrinfo"))
	}
	if err != nil {
		return rows.Unreadf("it is %s, which is read with GDAL, and ogrinfo is not on the PATH; %s", s.name, Install)
	}
	s.ogr2ogr, s.ogrinfo = ogr2ogr, ogrinfo
	said, err := s.run(ctx, ogr2ogr, nil, "--formats")
	if err != nil {
		return err
	}
	for _, line := range driverLine.FindAllStringSubmatch(said, -1) {
		s.drivers = append(s.drivers, line[1])
	}
	for _, needed := range []string{s.driver, "GPKG"} {
		if !slices.Contains(s.drivers, needed) {
			return rows.Unreadf("it is %s, and %s lacks the driver %s; %s", s.name, ogr2ogr, needed, Install)
		}
	}
	return nil
}

// inherited is all of the environment that GDAL gets: what it needs to start, and no credentials or settings.
var inherited = []string{
	"PATH", "HOME", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH",
	"GDAL_DATA", "GDAL_DRIVER_PATH", "PROJ_DATA", "PROJ_LIB",
}

// offline leaves GDAL no way to the network. curl refuses a proxy with this scheme before it looks anything up.
var offline = []string{
	"GDAL_HTTP_PROXY=none://none", "GDAL_HTTPS_PROXY=none://none", "CPL_VSIL_CURL_ALLOWED_FILENAME=none",
	"PROJ_NETWORK=OFF", "GDAL_CONFIG_FILE=" + os.DevNull,
}

// environment unloads all drivers but some. The option -if would name them more plainly, but GDAL 3.6 lacks it.
func (s *session) environment(drivers []string) []string {
	skipped := slices.DeleteFunc(slices.Clone(s.drivers), func(driver string) bool {
		return slices.Contains(drivers, driver) || driver == "MEM" || driver == "Memory"
	})
	own := []string{"GDAL_SKIP=" + strings.Join(skipped, ","), "CPL_TMPDIR=" + s.folder, "OGR_SQLITE_SYNCHRONOUS=OFF"}
	for _, name := range inherited {
		if value, isSet := os.LookupEnv(name); isSet {
			own = append(own, name+"="+value)
		}
	}
	return slices.Concat(own, offline, s.settings, s.input.settings)
}

// timeLimit is how long a program may run on a small file.
var timeLimit = limits.GDALSeconds * time.Second

// run runs a program with only those drivers, and returns what it printed.
func (s *session) run(ctx context.Context, program string, drivers []string, arguments ...string) (string, error) {
	limit := timeLimit + time.Duration(s.input.size>>20)*time.Second
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(limited, program, arguments...)
	cmd.Dir, cmd.Env = cmp.Or(s.input.folder, s.folder), s.environment(drivers)
	var said, complaints capped
	cmd.Stdout, cmd.Stderr = &said, &complaints
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(limited.Err(), context.DeadlineExceeded):
		return "", rows.Invalidf("GDAL did not read it within the limit of %v; export it as GeoPackage", limit)
	case said.full || complaints.full:
		return "", rows.Invalidf("GDAL says more of it than the limit of %d MiB; export it as GeoPackage",
			limits.GDALListBytes>>20)
	}
	complained := strings.ReplaceAll(complaints.text.String(), "\r", "")
	if err := s.judge(complained, err); err != nil {
		return "", err
	}
	if program == s.ogr2ogr { // What ogrinfo warns of, ogr2ogr will too.
		s.passOnWarnings(complained)
	}
	return said.text.String(), nil
}

var (
	// failure also matches the warnings that a value was changed. GDAL can report an error and still end well.
	failure = regexp.MustCompile(`(?m)^(ERROR.*|Warning.*(parsed incompletely|overflow occurred).*)$`)
	warning = regexp.MustCompile(`(?m)^Warning \d+: (.*)$`)

	// aboutTheCopy matches the warnings that concern only the GeoPackage.
	aboutTheCopy = regexp.MustCompile(`GeoPackage|gpkg_|GPKG|output driver|GDAL_SKIP`)
)

// judge returns the error for a run that failed.
func (s *session) judge(complaints string, err error) error {
	cause := failure.FindString(complaints)
	if cause == "" && err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(complaints, "FAILURE:")), "\n")
		cause = cmp.Or(first, err.Error())
	}
	if cause != "" {
		return rows.Invalidf("GDAL cannot read it as %s: %.300q; export it again, or store it as it is with --raw",
			s.name, cause)
	}
	return nil
}

func (s *session) passOnWarnings(complaints string) {
	const most = 3
	told := 0
	for _, line := range warning.FindAllStringSubmatch(complaints, -1) {
		if told < most && !aboutTheCopy.MatchString(line[1]) {
			s.opts.Notef("GDAL warns: %.300q", line[1])
			told++
		}
	}
}

// capped keeps what is written to it, up to a limit.
type capped struct {
	text strings.Builder
	full bool
}

func (c *capped) Write(p []byte) (int, error) {
	if c.text.Len()+len(p) > limits.GDALListBytes {
		c.full = true
		return 0, io.ErrShortWrite
	}
	return c.text.Write(p)
}
