// Package deploy checks the files in deploy/ with the tools that read them, and then gives the
// settings that they hold to the real command. "scripts/test packages" runs it.
package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/linter"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	apps "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"
)

const (
	root           = "../.."
	pyroscopeRoute = "/push.v1.PusherService/Push"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(name string) string { return string(must(os.ReadFile(filepath.Join(root, "deploy", name)))) }

// quietly runs a tool that must succeed and have no complaint.
func quietly(t *testing.T, env []string, argv ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stderr = env, &complaints
	out, err := cmd.Output()
	if err != nil || complaints.Len() > 0 {
		t.Fatalf("%v: %v\n%s%s", argv, err, out, complaints.String())
	}
	return string(out)
}

// pushes requires that with these variables a profile goes to this URL. A proxy stands in for the
// server, so no name is looked up.
func pushes(t *testing.T, variables map[string]string, url string, settings ...string) {
	t.Helper()
	asked := make(chan string, 10)
	proxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { asked <- r.URL.String() }))
	defer proxy.Close()
	env := []string{"http_proxy=" + proxy.URL}
	for name, value := range variables {
		if strings.HasPrefix(value, "/var/") {
			value = t.TempDir() + value
		}
		if name != "LD_PRELOAD" {
			env = append(env, name+"="+value)
		}
	}
	shown := strings.Join(strings.Fields(quietly(t, env, root+"/build/stackbeat", "check")), " ") + " "
	if len(asked) != 1 || <-asked != url {
		t.Errorf("no single push to %s: %s", url, shown)
	}
	for _, setting := range settings {
		if !strings.Contains(shown, setting+" ") {
			t.Errorf("no %q in: %s", setting, shown)
		}
	}
}

func TestCompose(t *testing.T) {
	for directory, url := range map[string]string{
		"pyroscope": "http://pyroscope:4040" + pyroscopeRoute,
		"scraping":  "http://pyroscope:4040" + pyroscopeRoute,
		"collector": "http://collector:4318/v1development/profiles",
	} {
		var project struct {
			Services map[string]struct {
				Build       struct{ Context, Dockerfile string }
				Environment map[string]string
				Volumes     []struct{ Source string }
			}
		}
		text := quietly(t, []string{"HOME=" + t.TempDir()}, root+"/build-tools/bin/docker-compose", "--file",
			filepath.Join(root, "deploy", directory, "compose.yaml"), "config", "--format", "json")
		must(0, json.Unmarshal([]byte(text), &project))
		shop := project.Services["shop"]
		must(os.Stat(filepath.Join(shop.Build.Context, shop.Build.Dockerfile)))
		pushes(t, shop.Environment, url, "STACKBEAT_SERVICE shop", "STACKBEAT_PROGRAMS shop_service")
		for _, service := range project.Services {
			for _, volume := range service.Volumes {
				mounted := must(os.ReadFile(volume.Source))
				must(yaml.YAMLToJSONStrict(mounted))
				for _, used := range regexp.MustCompile(`\$\{env:(\w+)`).FindAllSubmatch(mounted, -1) {
					if service.Environment[string(used[1])] == "" {
						t.Errorf("%s needs %s", volume.Source, used[1])
					}
				}
			}
		}
	}
}

func TestDockerfiles(t *testing.T) {
	checkDockerfile(t, "Dockerfile", "example")
	checkDockerfile(t, "preload.Dockerfile", "library")
}

// What is in dist is checked where a release is made.
func checkDockerfile(t *testing.T, name, target string) {
	lint := linter.New(&linter.Config{Warn: func(rule, _, _, message string, _ []parser.Range) { t.Errorf("%s: %s", rule, message) }})
	stages, _, err := instructions.Parse(must(parser.Parse(strings.NewReader(read(name)))).AST, lint)
	if _, hasTarget := instructions.HasStage(stages, target); err != nil || !hasTarget {
		t.Fatalf("%d stages: %v", len(stages), err)
	}
	for _, stage := range stages {
		for _, command := range stage.Commands {
			if copying, ok := command.(*instructions.CopyCommand); ok && copying.From == "" {
				if source := copying.SourcePaths[0]; !strings.HasPrefix(source, "dist/") {
					must(os.Stat(filepath.Join(root, source)))
				}
			} else if ok {
				if _, known := instructions.HasStage(stages, copying.From); !known {
					t.Errorf("there is no stage %s", copying.From)
				}
			}
		}
	}
}

func TestKubernetes(t *testing.T) {
	var deployment apps.Deployment
	must(0, yaml.UnmarshalStrict([]byte(read("kubernetes.yaml")), &deployment))
	pod := deployment.Spec.Template
	fields := map[string]string{"metadata.name": "shop-7d9", "metadata.namespace": "prod", "spec.nodeName": "node-1"}
	for key, value := range pod.Labels {
		fields[fmt.Sprintf("metadata.labels['%s']", key)] = value
	}
	// As the kubelet does it: in order, leaving an unknown reference as it is.
	variables := map[string]string{}
	for _, variable := range pod.Spec.Containers[0].Env {
		value := variable.Value
		for name, earlier := range variables {
			value = strings.ReplaceAll(value, "$("+name+")", earlier)
		}
		if variable.ValueFrom != nil {
			value = fields[variable.ValueFrom.FieldRef.FieldPath]
		}
		variables[variable.Name] = value
	}
	pushes(t, variables, "http://pyroscope.observability:4040"+pyroscopeRoute, "STACKBEAT_SERVICE shop", "STACKBEAT_PROGRAMS shop",
		"STACKBEAT_LABELS version=1.4.2,pod=shop-7d9,namespace=prod,node=node-1")

	if state := pod.Spec.Containers[0].VolumeMounts[1]; state.ReadOnly || state.Name != pod.Spec.Volumes[1].Name ||
		filepath.Dir(variables["STACKBEAT_JOURNAL"]) != state.MountPath {
		t.Errorf("the journal is not on %v", state)
	}
	filled, used := pod.Spec.InitContainers[0].VolumeMounts[0], pod.Spec.Containers[0].VolumeMounts[0]
	if filled.Name != used.Name || !strings.Contains(read("preload.Dockerfile"), `"`+filled.MountPath+`/"]`) ||
		variables["LD_PRELOAD"] != used.MountPath+"/lib/libstackbeat.so.1" {
		t.Errorf("the library does not get from %v to %v", filled, used)
	}
}

func TestSystemd(t *testing.T) {
	units, dropIn := t.TempDir(), read("systemd.conf")
	must(0, os.Mkdir(units+"/shop.service.d", 0o755))
	must(0, os.WriteFile(units+"/shop.service.d/stackbeat.conf", []byte(dropIn), 0o644))
	must(0, os.WriteFile(units+"/shop.service", []byte("[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/bin/true\n"), 0o644))
	verify := []string{"systemd-analyze", "verify", units + "/shop.service"}
	quietly(t, nil, verify...)

	// At this level it prints the unit as it has understood it.
	cmd := exec.Command(verify[0], verify[1:]...)
	cmd.Env = []string{"SYSTEMD_LOG_LEVEL=debug"}
	variables := map[string]string{}
	for _, found := range regexp.MustCompile(`(?m)^\s*Environment: (\w+)=(.*)$`).FindAllSubmatch(must(cmd.CombinedOutput()), -1) {
		variables[string(found[1])] = string(found[2])
	}
	// No proxy can stand in for the loopback address.
	variables["STACKBEAT_ENDPOINT"] = strings.Replace(variables["STACKBEAT_ENDPOINT"], "localhost", "this.invalid", 1)
	pushes(t, variables, "http://this.invalid:4040"+pyroscopeRoute, "STACKBEAT_SERVICE shop", "STACKBEAT_PROGRAMS shop*", "STACKBEAT_FLUSH_ON_SIGNAL on", "journal ok")
	if !strings.HasPrefix(variables["STACKBEAT_JOURNAL"], "/var/cache/stackbeat/shop/") || !strings.Contains(dropIn, "\nCacheDirectory=stackbeat/%N\n") {
		t.Errorf("systemd does not keep %s", variables["STACKBEAT_JOURNAL"])
	}
	must(os.Stat(filepath.Join(root, "build", variables["LD_PRELOAD"])))
}
