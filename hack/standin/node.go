package standin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/viewsync/viewsync/internal/testenv"
)

const nodeName = "stand-in"

// Node stands in for the Job controller, the garbage collector and a kubelet.
// It knows only what viewsync's Jobs use: one pod with one container, run once.
type Node struct {
	client  client.Client
	sandbox *testenv.Sandbox
	// imageDir holds the programs of RunnerImage.
	imageDir string
	// processes maps a pod's namespace and name to its *process.
	processes sync.Map
	stop      func()
}

func startNode(ctx context.Context, config *rest.Config, live client.Client, sandbox *testenv.Sandbox, imageDir string) (*Node, error) {
	n := &Node{client: live, sandbox: sandbox, imageDir: imageDir}
	controllers, err := ctrl.NewManager(config, ctrl.Options{
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true)}, // A process may start several clusters.
		Scheme:     live.Scheme(),
		Metrics:    metricsserver.Options{BindAddress: "0"},
	})
	if err != nil {
		return nil, err
	}
	logs := n.serveLogs()
	err = errors.Join(
		n.register(ctx, logs.Listener.Addr().(*net.TCPAddr).Port),
		ctrl.NewControllerManagedBy(controllers).For(&batchv1.Job{}).Owns(&corev1.Pod{}).Complete(reconcile.AsReconciler(live, jobController{live})),
		ctrl.NewControllerManagedBy(controllers).For(&corev1.Pod{}).Complete(reconcile.Func(n.reconcilePod)),
		controllers.Add(manager.RunnableFunc(collector{live}.run)),
	)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		if err := controllers.Start(ctx); err != nil {
			fmt.Fprintln(os.Stderr, "the stand-in node stopped:", err)
		}
	})
	n.stop = func() {
		cancel()
		running.Wait()
		logs.Close()
	}
	return n, nil
}

// register lets the API server know where to ask for logs.
func (n *Node) register(ctx context.Context, port int) error {
	return n.client.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(port)}},
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	})
}

func (n *Node) serveLogs() *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		if running := n.process(types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")}); running != nil {
			http.ServeFile(w, r, running.logPath())
		} else {
			http.NotFound(w, r)
		}
	})
	return httptest.NewTLSServer(mux)
}

func (n *Node) process(pod types.NamespacedName) *process {
	found, _ := n.processes.Load(pod)
	running, _ := found.(*process)
	return running
}

// ClaimDir returns the folder that stands in for a PersistentVolumeClaim.
func (n *Node) ClaimDir(namespace, name string) string {
	return filepath.Join(n.sandbox.Dir, "claims", namespace, name)
}

// Kill ends a pod's process without warning, as the kernel does when memory runs out.
func (n *Node) Kill(pod types.NamespacedName) error {
	running := n.process(pod)
	if running == nil {
		return fmt.Errorf("pod %s has no process", pod)
	}
	return running.command.Process.Signal(syscall.SIGKILL)
}
