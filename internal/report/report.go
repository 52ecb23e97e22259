// Package report carries progress and results from the runner's pod to the
// manager: JSON lines in the log, and a summary in the termination message.
package report

import (
	"bufio"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

const (
	// marker starts the report, since a container runtime may put text of its own first.
	marker = "viewsync-report:"
	// maxMessage is what the kubelet keeps of a termination message in a pod of up to six containers.
	maxMessage = 2048
	maxLine    = 1 << 20
)

// Line is one line of the runner's log.
type Line struct {
	Time     time.Time       `json:"time"`
	Progress *api.Progress   `json:"progress,omitempty"`
	Result   *api.TaskResult `json:"result,omitempty"`
}

// Report is the runner's last word. Its presence says that the runner ended in good order.
type Report struct {
	// Results are left out if they do not fit. The log always has them.
	Results []api.TaskResult `json:"results,omitempty"`
	// Error says why the runner could not start on its plan, or could not read its range.
	Error string `json:"error,omitempty"`
}

// Message returns the report as a termination message.
func (r Report) Message() ([]byte, error) {
	r.Error = Clip(r.Error, maxMessage/8) // JSON may spend six bytes on one.
	text, err := json.Marshal(r)
	if len(marker)+len(text) > maxMessage {
		return Report{Error: r.Error}.Message()
	}
	return append([]byte(marker), text...), err
}

// Parse finds the report in a termination message.
func Parse(message string) (report Report, ok bool) {
	_, text, found := strings.Cut(message, marker)
	if !found || json.NewDecoder(strings.NewReader(text)).Decode(&report) != nil {
		return Report{}, false
	}
	return report, true
}

// Log is what a runner's log says so far.
type Log struct {
	// UnderWay has the last progress of each task that has begun and has no result, the latest last.
	UnderWay []api.Progress
	Results  []api.TaskResult
	// Other is the first line that is not the runner's own, such as a crash's.
	Other string
}

// Latest returns the progress that was logged last, or nil if no task is under way.
func (l Log) Latest() *api.Progress {
	return l.last(func(api.Progress) bool { return true })
}

// Of returns a task's progress, or nil if it is not under way.
func (l Log) Of(task string) *api.Progress {
	return l.last(func(progress api.Progress) bool { return progress.Task == task })
}

// Awaiting returns the progress of the task that waits for the pods of its ranges, or nil. Tasks take turns at that.
func (l Log) Awaiting() *api.Progress {
	return l.last(func(progress api.Progress) bool { return progress.Awaits != nil })
}

func (l Log) last(fits func(api.Progress) bool) *api.Progress {
	for _, progress := range slices.Backward(l.UnderWay) {
		if fits(progress) {
			return &progress
		}
	}
	return nil
}

// ReadLog reads a runner's log.
func ReadLog(r io.Reader) (Log, error) {
	var log Log
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, maxLine)
	for scanner.Scan() {
		var line Line
		switch err := json.Unmarshal(scanner.Bytes(), &line); {
		case err != nil && log.Other == "":
			log.Other = scanner.Text()
		case err != nil:
		case line.Result != nil:
			log.Results, log.UnderWay = append(log.Results, *line.Result), without(log.UnderWay, line.Result.Task)
		case line.Progress != nil:
			log.UnderWay = append(without(log.UnderWay, line.Progress.Task), *line.Progress)
		}
	}
	return log, scanner.Err()
}

func without(underWay []api.Progress, task string) []api.Progress {
	return slices.DeleteFunc(underWay, func(progress api.Progress) bool { return progress.Task == task })
}

// Clip shortens text to at most limit bytes, between characters.
func Clip(text string, limit int) string {
	const ellipsis = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:max(limit-len(ellipsis), 0)], "") + ellipsis
}
