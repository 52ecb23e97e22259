package standin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	podPoll = 100 * time.Millisecond
	// maxTerminationMessage is how much of its end the kubelet keeps.
	maxTerminationMessage = 4096
)

// process is a pod's container.
type process struct {
	dir      string
	command  *exec.Cmd
	state    atomic.Pointer[corev1.ContainerState]
	stopping bool
}

func (p *process) logPath() string { return filepath.Join(p.dir, "log") }

func (p *process) messagePath() string { return filepath.Join(p.dir, "termination-log") }

func (n *Node) reconcilePod(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	pod := &corev1.Pod{}
	if err := n.client.Get(ctx, request.NamespacedName, pod); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	running, state := n.process(request.NamespacedName), corev1.ContainerState{}
	if running == nil && pod.DeletionTimestamp == nil {
		var err error
		if running, err = n.start(ctx, pod); err != nil {
			state.Waiting = &corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: err.Error()}
		} else {
			n.processes.Store(request.NamespacedName, running)
		}
	}
	if running != nil {
		state = *running.state.Load()
	}
	if err := n.report(ctx, pod, state); err != nil {
		return ctrl.Result{}, err
	}

	switch {
	case pod.DeletionTimestamp != nil && state.Running == nil:
		return ctrl.Result{}, client.IgnoreNotFound(n.client.Delete(ctx, pod, client.GracePeriodSeconds(0)))
	case pod.DeletionTimestamp != nil && !running.stopping:
		running.stopping = true
		_ = running.command.Process.Signal(syscall.SIGTERM) // It may just have ended.
	case state.Terminated != nil:
		return ctrl.Result{}, nil
	}
	return ctrl.Result{RequeueAfter: podPoll}, nil
}

func (n *Node) report(ctx context.Context, pod *corev1.Pod, state corev1.ContainerState) error {
	before, container := pod.Status.DeepCopy(), pod.Spec.Containers[0]
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: container.Name, Image: container.Image, State: state, Ready: state.Running != nil}}
	switch {
	case state.Running != nil:
		pod.Status.Phase = corev1.PodRunning
	case state.Terminated != nil && state.Terminated.ExitCode == 0:
		pod.Status.Phase = corev1.PodSucceeded
	case state.Terminated != nil:
		pod.Status.Phase = corev1.PodFailed
	}
	if equality.Semantic.DeepEqual(before, &pod.Status) {
		return nil
	}
	return n.client.Status().Update(ctx, pod)
}

// start runs a pod's command with each mount path in its arguments changed to a folder of this machine.
func (n *Node) start(ctx context.Context, pod *corev1.Pod) (*process, error) {
	container := pod.Spec.Containers[0]
	if container.Image != RunnerImage {
		return nil, fmt.Errorf("this node has no image %s", container.Image)
	}
	p := &process{dir: filepath.Join(n.sandbox.Dir, "pods", string(pod.UID))}
	paths := []string{container.TerminationMessagePath, p.messagePath()}
	for _, mount := range container.VolumeMounts {
		i := slices.IndexFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
		dir, err := n.mount(ctx, pod.Namespace, pod.Spec.Volumes[i].VolumeSource, filepath.Join(p.dir, mount.Name))
		if err != nil {
			return nil, err
		}
		paths = append(paths, mount.MountPath, dir)
	}
	local := strings.NewReplacer(paths...)
	args := slices.Concat(container.Command[1:], container.Args)
	for i := range args {
		args[i] = local.Replace(args[i])
	}

	log, err := os.Create(p.logPath())
	if err != nil {
		return nil, err
	}
	p.command = exec.CommandContext(context.WithoutCancel(ctx), filepath.Join(n.imageDir, container.Command[0]), args...)
	p.command.Dir, p.command.Env, p.command.Stdout, p.command.Stderr = local.Replace(container.WorkingDir), []string{}, log, log
	if err := errors.Join(n.sandbox.Start(p.command), log.Close()); err != nil {
		return nil, err
	}
	started := metav1.Now().Rfc3339Copy()
	p.state.Store(&corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}})
	go p.wait(started)
	return p, nil
}

func (p *process) wait(started metav1.Time) {
	exit := &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: started}
	if p.command.Wait() != nil {
		exit.Reason, exit.ExitCode = "Error", int32(p.command.ProcessState.ExitCode())
	}
	if status := p.command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		exit.ExitCode = 128 + int32(status.Signal())
	}
	message, _ := os.ReadFile(p.messagePath()) // A killed process leaves none.
	exit.Message, exit.FinishedAt = string(message[max(0, len(message)-maxTerminationMessage):]), metav1.Now().Rfc3339Copy()
	p.state.Store(&corev1.ContainerState{Terminated: exit})
}

// mount returns the folder that holds a volume, which is dir unless the volume outlives the pod.
func (n *Node) mount(ctx context.Context, namespace string, volume corev1.VolumeSource, dir string) (string, error) {
	get := func(name string, into client.Object) error {
		return n.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into)
	}
	var secret corev1.Secret
	var configMap corev1.ConfigMap
	var err error
	switch {
	case volume.Secret != nil:
		err = get(volume.Secret.SecretName, &secret)
		if ptr.Deref(volume.Secret.Optional, false) {
			err = client.IgnoreNotFound(err)
		}
	case volume.ConfigMap != nil:
		err = get(volume.ConfigMap.Name, &configMap)
	case volume.PersistentVolumeClaim != nil:
		dir = n.ClaimDir(namespace, volume.PersistentVolumeClaim.ClaimName)
		err = get(volume.PersistentVolumeClaim.ClaimName, &corev1.PersistentVolumeClaim{})
	case volume.EmptyDir == nil:
		err = errors.New("this node mounts only Secrets, ConfigMaps, claims and empty folders")
	}
	if err != nil {
		return "", err
	}

	err = os.MkdirAll(dir, 0o700)
	for name, content := range secret.Data {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	for name, content := range configMap.Data {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir, err
}
