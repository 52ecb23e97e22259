package runner_test

import (
	"bufio"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner"
)

// rival is a run that goes on beside the test, and pauses when it reaches a step.
type rival struct {
	f             *fixture
	paused, ended chan struct{}
	// release ends the pause: the run goes on, or is killed.
	release func()
	// results are complete once it has ended. One that is killed has none.
	results []api.TaskResult
}

// never is a step that no run reaches.
const never api.Step = "Never"

// startRival starts a run in this process, and returns when it is at rest. It pauses before a step of a task, or of any if that is empty.
func (f *fixture) startRival(plan api.Plan, task string, step api.Step) *rival {
	f.t.Helper()
	resumed := make(chan struct{})
	r := &rival{f: f, paused: make(chan struct{}), ended: make(chan struct{}), release: sync.OnceFunc(func() { close(resumed) })}
	pause := sync.OnceFunc(func() {
		close(r.paused)
		<-resumed
	})
	observer := &recorder{during: func(progress api.Progress) {
		if progress.Step == step && (task == "" || progress.Task == task) {
			pause()
		}
	}}
	secrets := f.secrets()
	go func() {
		defer close(r.ended)
		assert.NoError(f.t, runner.Run(f.t.Context(), plan, secrets, observer))
		r.results = observer.results
	}()
	return r.started()
}

// startVictim is startRival in a process of its own, which is killed when it is released.
func (f *fixture) startVictim(plan api.Plan, task string, step api.Step) *rival {
	f.t.Helper()
	command := f.doomed(doom{Plan: plan, Task: task, Step: step, Hold: true})
	input, err := command.StdinPipe()
	require.NoError(f.t, err)
	output, err := command.StdoutPipe()
	require.NoError(f.t, err)
	require.NoError(f.t, command.Start())
	r := &rival{f: f, paused: make(chan struct{}), ended: make(chan struct{}), release: func() { _ = input.Close() }}
	go func() {
		defer close(r.ended)
		if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
			assert.NoError(f.t, command.Wait(), "a run that ends before its step ends well")
			return
		}
		close(r.paused)
		assert.Error(f.t, command.Wait())
	}()
	return r.started()
}

func (r *rival) started() *rival {
	r.f.t.Helper()
	r.f.t.Cleanup(func() {
		r.release()
		<-r.ended
	})
	r.awaitRest(r.paused)
	return r
}

// awaitRest returns when the run has paused or ended, or when a run waits for another's lock.
func (r *rival) awaitRest(paused <-chan struct{}) {
	r.f.t.Helper()
	for {
		select {
		case <-paused:
			return
		case <-r.ended:
			return
		case <-time.After(20 * time.Millisecond):
			if r.f.hasLockWait() {
				return
			}
		}
	}
}

// resume ends the pause, and returns when the run is at rest again.
func (r *rival) resume() {
	r.f.t.Helper()
	r.release()
	r.awaitRest(nil)
}

// finish ends the pause, and waits for the results.
func (r *rival) finish() []api.TaskResult {
	r.release()
	<-r.ended
	return r.results
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
