package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// startCluster starts etcd, the API server and the job controller. The ports are free, since the network is the test's own.
// Its one namespace admits only pods that meet the "restricted" standard.
func (w *world) startCluster() {
	w.write("tokens", "dummy,admin,1,system:masters\n")
	w.write("~/.kube/config", `{"apiVersion":"v1","kind":"Config","current-context":"c","users":[{"name":"c","user":{"token":"dummy"}}],
		"clusters":[{"name":"c","cluster":{"server":"https://127.0.0.1:6443","certificate-authority":`+quote(w.path("certs/apiserver.crt"))+`}}],
		"contexts":[{"name":"c","context":{"cluster":"c","user":"c","namespace":"batch"}}]}`)
	w.other("openssl", "genrsa", "-out", "accounts.key", "2048")
	serve := func(args ...string) {
		server := w.start(w.otherCommand(args...))
		w.t.Cleanup(func() {
			if log := server.stderr.String(); w.t.Failed() {
				w.t.Logf("%s ended with:\n%s", args[0], log[max(0, len(log)-1000):])
			}
		})
	}
	serve("etcd", "--data-dir=etcd")
	serve("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir=certs", "--token-auth-file=tokens",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key", "--service-account-issuer=https://example.com",
		"--disable-admission-plugins=ServiceAccount")
	w.poll("the API server", func() bool { return w.start(w.otherCommand("kubectl", "get", "--raw", "/readyz")).wait().code == 0 })
	serve("kube-controller-manager", "--kubeconfig="+w.path("~/.kube/config"), "--controllers=job", "--leader-elect=false", "--secure-port=0")
	w.other("kubectl", "create", "namespace", "batch")
	w.other("kubectl", "label", "namespace", "batch", "pod-security.kubernetes.io/enforce=restricted")
}

// poll is eventually, for a question that starts a program.
func (w *world) poll(what string, done func() bool) {
	w.t.Helper()
	eventually(w.t, what, func() bool {
		time.Sleep(500 * time.Millisecond)
		return done()
	})
}

func (w *world) kubectlGet(into any, args ...string) {
	w.t.Helper()
	w.must(json.Unmarshal([]byte(w.other(append([]string{"kubectl", "get", "-o", "json"}, args...)...)), into))
}

// A pod is as much of one as the test needs to play the kubelet.
type pod struct {
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Spec struct {
		SecurityContext struct{ RunAsUser, RunAsGroup, FSGroup int }
		Volumes         []struct {
			Name                  string
			ConfigMap             struct{ Name string }
			PersistentVolumeClaim struct{ ClaimName string }
		}
		Containers []struct {
			Name, Image string
			Command     []string
			EnvFrom     []struct{ SecretRef struct{ Name string } }
			Env         []struct {
				Name      string
				ValueFrom struct{ FieldRef struct{ FieldPath string } }
			}
			VolumeMounts []struct {
				Name, MountPath, SubPath string
				ReadOnly                 bool
			}
		}
	}
}

// runPod starts a pod's container in Docker, named after the pod, with the variables and volumes that the API server gives it.
// Claims are folders under claims/. The repositories in origins/ appear at /origins, in place of a git host.
func (w *world) runPod(p pod, command ...string) *process {
	w.t.Helper()
	c, user := p.Spec.Containers[0], p.Spec.SecurityContext
	args := []string{"docker", "run", "--rm", "--pull=never", "--network=host", "--name", p.Metadata.Name, "--cap-drop=ALL",
		"--security-opt=no-new-privileges", fmt.Sprintf("--user=%d:%d", user.RunAsUser, user.RunAsGroup), "-v", w.path("origins") + ":/origins:ro"}
	for _, from := range c.EnvFrom {
		var secret struct{ Data map[string][]byte }
		w.kubectlGet(&secret, "secret", from.SecretRef.Name)
		for name, value := range secret.Data {
			args = append(args, "-e", name+"="+string(value))
		}
	}
	for _, variable := range c.Env {
		label := strings.Split(variable.ValueFrom.FieldRef.FieldPath, "'")[1]
		args = append(args, "-e", variable.Name+"="+p.Metadata.Labels[label])
	}
	folders := map[string]string{}
	for _, volume := range p.Spec.Volumes {
		folders[volume.Name] = filepath.Join("claims", volume.PersistentVolumeClaim.ClaimName)
		if name := volume.ConfigMap.Name; name != "" {
			var files struct{ Data map[string]string }
			w.kubectlGet(&files, "configmap", name)
			folders[volume.Name] = filepath.Join("configmaps", name)
			for file, content := range files.Data {
				w.write(filepath.Join("configmaps", name, file), content)
			}
		}
	}
	for _, mount := range c.VolumeMounts {
		folder := w.path(filepath.Join(folders[mount.Name], mount.SubPath))
		w.must(os.MkdirAll(folder, 0o755))
		w.must(os.Chown(folder, 0, user.FSGroup))
		w.must(os.Chmod(folder, 0o775))
		args = append(args, "--mount", fmt.Sprintf("type=bind,src=%s,dst=%s,readonly=%t", folder, mount.MountPath, mount.ReadOnly))
	}
	if command == nil {
		command = c.Command
	}
	return w.start(w.otherCommand(append(append(args, "--entrypoint", command[0], c.Image), command[1:]...)...))
}

// endPod tells the API server how a pod's container exited.
func (w *world) endPod(p pod, code int, evicted bool) {
	w.t.Helper()
	phase, conditions := "Succeeded", "[]"
	if code != 0 {
		phase = "Failed"
	}
	if evicted {
		conditions = `[{"type":"DisruptionTarget","status":"True"}]`
	}
	c := p.Spec.Containers[0]
	w.other("kubectl", "patch", "pod", p.Metadata.Name, "--subresource=status", "--type=merge", "-p", fmt.Sprintf(
		`{"status":{"phase":%q,"conditions":%s,"containerStatuses":[{"name":%q,"image":%q,"state":{"terminated":{"exitCode":%d,"finishedAt":%q}}}]}}`,
		phase, conditions, c.Name, c.Image, code, time.Now().Format(time.RFC3339)))
}
