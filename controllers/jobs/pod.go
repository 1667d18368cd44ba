package jobs

import (
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"headrace.dev/headrace/api/pod"
	"headrace.dev/headrace/api/v1alpha1"
)

// bundleDir holds the relocatable bundle in the engine's image, and its copy in
// any other.
const bundleDir = "/opt/headrace"

func (r Run) podSpec(w Work, runner v1alpha1.Runner) corev1.PodSpec {
	resources, gpus := r.resources(w, runner)
	env := []corev1.EnvVar{
		{Name: "HOME", Value: "/tmp"},
		// PyTorch asks for a user name, which the pod's uid has in few images.
		{Name: "USER", Value: "headrace"},
	}
	if !gpus {
		// CUDA images set this to "all", which takes a node's GPUs without asking.
		env = append(env, corev1.EnvVar{Name: "NVIDIA_VISIBLE_DEVICES", Value: "void"})
	}
	spec := corev1.PodSpec{
		RestartPolicy:                corev1.RestartPolicyNever,
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext:              r.PodSecurityContext,
		ServiceAccountName:           runner.ServiceAccountName,
		NodeSelector:                 runner.NodeSelector,
		Tolerations:                  runner.Tolerations,
		Affinity:                     runner.Affinity,
		Volumes:                      runner.Volumes,
		ImagePullSecrets:             runner.ImagePullSecrets,
		PriorityClassName:            runner.PriorityClassName,
		Containers: []corev1.Container{{
			Name:                     pod.Container,
			Image:                    runner.Image,
			Command:                  []string{bundleDir + "/bin/headrace"},
			Args:                     w.Args(),
			Env:                      overlayEnv(env, runner.Env),
			EnvFrom:                  runner.EnvFrom,
			Resources:                resources,
			VolumeMounts:             runner.VolumeMounts,
			SecurityContext:          restricted(),
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}
	if w.Command == pod.RunPhase {
		spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "metrics", ContainerPort: pod.Port}}
	}
	if gpus {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
			Key: string(r.GPUResource), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule,
		})
	}
	mount(&spec, "headrace-run", path.Dir(pod.RunFile), corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{Name: r.Name()},
	})
	mount(&spec, "headrace-tmp", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	if runner.Image != r.Engine {
		r.bringEngine(&spec)
	}
	return spec
}

// resources gives the container's resources, and whether a GPU is among them.
func (r Run) resources(w Work, runner v1alpha1.Runner) (corev1.ResourceRequirements, bool) {
	var resources corev1.ResourceRequirements
	if runner.Resources != nil {
		resources = *runner.Resources
	}
	limit, request := resources.Limits[r.GPUResource], resources.Requests[r.GPUResource]
	delete(resources.Limits, r.GPUResource)
	delete(resources.Requests, r.GPUResource)
	gpus := max(w.GPUs, limit.Value(), request.Value())
	if w.Command != pod.RunPhase || gpus == 0 {
		return resources, false
	}
	if resources.Limits == nil {
		resources.Limits = corev1.ResourceList{}
	}
	resources.Limits[r.GPUResource] = *resource.NewQuantity(gpus, resource.DecimalSI)
	return resources, true
}

// bringEngine copies the bundle into a user's image when the pod starts.
func (r Run) bringEngine(spec *corev1.PodSpec) {
	const volume, target = "headrace-engine", "/mnt/engine"
	mount(spec, volume, bundleDir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	// Asking for what the runner does leaves the pod's request and QoS class as they are.
	resources := *spec.Containers[0].Resources.DeepCopy()
	delete(resources.Limits, r.GPUResource)
	spec.InitContainers = []corev1.Container{{
		Name:                     "engine",
		Image:                    r.Engine,
		Command:                  []string{"cp", "-R", bundleDir + "/.", target},
		Resources:                resources,
		VolumeMounts:             []corev1.VolumeMount{{Name: volume, MountPath: target}},
		SecurityContext:          restricted(),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}}
}

// mount adds a volume, unless the user has put one at that place, such as a
// larger disk at /tmp.
func mount(spec *corev1.PodSpec, name, at string, source corev1.VolumeSource) {
	container := &spec.Containers[0]
	for _, m := range container.VolumeMounts {
		if path.Clean(m.MountPath) == at {
			return
		}
	}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: at})
}

func restricted() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}
