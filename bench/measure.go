package main

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// cost is what one run of something took.
type cost struct {
	time time.Duration
	cpu  time.Duration // This is a process's user and system time, in its last round.
	peak int64         // The peak is in resident bytes, and is zero where it is not measured.
}

func timeCommand(cmd *exec.Cmd) (cost, error) {
	var said strings.Builder
	cmd.Stdout, cmd.Stderr = &said, &said
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return cost{}, err
	}
	peak := watchMemory(cmd.Process.Pid)
	err := cmd.Wait()
	c := cost{time: time.Since(start), peak: peak()}
	c.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if err != nil {
		return c, fmt.Errorf("%.200s: %w\n%s", strings.Join(cmd.Args, " "), err, said.String())
	}
	return c, nil
}

// compare runs the contenders in turn, round after round, so that a change in the
// machine's load falls on all alike. It returns each one's median time and highest peak.
func compare(rounds int, contenders ...func() (cost, error)) ([]cost, error) {
	times, costs := make([][]time.Duration, len(contenders)), make([]cost, len(contenders))
	for range rounds {
		for i, run := range contenders {
			c, err := run()
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], c.time)
			costs[i].peak = max(costs[i].peak, c.peak)
			costs[i].cpu = c.cpu
		}
	}
	for i := range costs {
		slices.Sort(times[i])
		costs[i].time = times[i][len(times[i])/2]
	}
	return costs, nil
}

// report is the table of results.
type report [][]string

func (r *report) add(what, measured, baseline, result, target string) {
	*r = append(*r, []string{what, measured, baseline, result, target})
}

func (r *report) ratio(what string, measured, baseline cost, baselineName, target string) {
	ratio := fmt.Sprintf("%.2fx", float64(measured.time)/float64(baseline.time))
	r.add(what, seconds(measured), seconds(baseline)+" "+baselineName, ratio, target)
}

func seconds(c cost) string {
	if c.time < 50*time.Millisecond {
		return fmt.Sprintf("%.3f ms", 1000*c.time.Seconds())
	}
	return fmt.Sprintf("%.3f s", c.time.Seconds())
}

func megabytes(c cost) string {
	if c.peak == 0 {
		return "not measured"
	}
	return fmt.Sprintf("%d MB", c.peak/1e6)
}

func (r report) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "WHAT\tPORTOLAN\tBASELINE\tRATIO\tTARGET")
	for _, row := range r {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	return w.Flush()
}
