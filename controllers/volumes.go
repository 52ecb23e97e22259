package controllers

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/destination"
	"github.com/viewsync/viewsync/internal/plan"
)

const (
	warehouseVolume = "warehouse"
	warehouseDir    = "/var/lib/viewsync"
	// scratchSize holds the two files of an upload, the driver's encrypted copy, and a very large row in each.
	scratchSize = "1Gi"
)

// addVolumes mounts what the runner needs, and passes it the paths.
func addVolumes(spec *corev1.PodSpec, run *api.SyncRun, todo work) {
	runner, pipeline := &spec.Containers[0], todo.pipeline.Spec
	mount := func(name, dir string, readOnly bool, source corev1.VolumeSource) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		runner.VolumeMounts = append(runner.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: readOnly})
	}
	input := func(flag, file string, source corev1.VolumeSource) {
		mount(flag, "/etc/viewsync/"+flag, true, source)
		runner.Args = append(runner.Args, "--"+flag, "/etc/viewsync/"+flag+file)
	}
	// Optional, so that the runner can report a missing Secret at once. Otherwise the pod would just wait.
	secret := func(name string) corev1.VolumeSource {
		return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name, Optional: new(true)}}
	}

	input("plan", "/"+planFile, corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: jobName(run)},
	}})
	if name := pipeline.Source.SecretRef.Name; name != "" {
		input("source-secret", "", secret(name))
	}
	if run.Spec.Action == api.ActionList {
		return
	}
	if pipeline.Notify != nil {
		input("notify-secret", "", secret(pipeline.Notify.SecretRef.Name))
	}

	traits := destination.Of(pipeline.Destination)
	if traits.File != nil {
		runner.WorkingDir = warehouseDir
		mount(warehouseVolume, warehouseDir, false, corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: traits.File.Claim},
		})
	}
	if traits.Secret.Name != "" {
		input("destination-secret", "", secret(traits.Secret.Name))
	}
	for i, name := range plan.UpstreamSecrets(todo.tasks) { // A Secret's name may be no volume's.
		volume := fmt.Sprintf("upstream-secret-%d", i)
		mount(volume, "/etc/viewsync/"+volume, true, secret(name))
		runner.Args = append(runner.Args, "--upstream-secret", name+"=/etc/viewsync/"+volume)
	}
	if traits.NeedsScratch {
		mount("scratch", "/tmp", false, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: new(resource.MustParse(scratchSize))}})
		runner.Env = []corev1.EnvVar{{Name: "HOME", Value: "/tmp"}} // The driver caches certificate checks there.
	}
	if traits.TokenAudience != "" {
		// With this audience the token is no credential for the Kubernetes API.
		input("identity-token", "/token", corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Audience: traits.TokenAudience, Path: "token"}},
		}}})
	}
}

func claimOf(pod *corev1.Pod) string {
	for _, volume := range pod.Spec.Volumes {
		if volume.Name == warehouseVolume && volume.PersistentVolumeClaim != nil {
			return volume.PersistentVolumeClaim.ClaimName
		}
	}
	return ""
}
