package gpu

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// As NVIDIA's tool writes them, each GPU has two names, and there is one for all.
const twoGPUs = `cdiVersion: 0.5.0
kind: example.com/gpu
devices:
- {name: "0", containerEdits: {deviceNodes: [{path: /dev/example0}]}}
- {name: "1", containerEdits: {deviceNodes: [{path: /dev/example1}]}}
- {name: GPU-aa, containerEdits: {deviceNodes: [{path: /dev/example0}]}}
- {name: GPU-bb, containerEdits: {deviceNodes: [{path: /dev/example1}]}}
- {name: all, containerEdits: {deviceNodes: [{path: /dev/example0}, {path: /dev/example1}]}}
`

func specify(t *testing.T, files map[string]string) {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("CUSTODY_CDI_DIRS", folder)
	for _, variable := range []string{"SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES"} {
		t.Setenv(variable, "")
		os.Unsetenv(variable)
	}
}

func TestEachGPUIsFoundOnceWithinItsAllotment(t *testing.T) {
	specify(t, map[string]string{"gpu.yaml": twoGPUs, "nic.yaml": strings.Replace(twoGPUs, "/gpu", "/nic", 1)})
	expect := func(want ...string) {
		t.Helper()
		found, err := Find(1)
		var names []string
		for _, device := range found {
			names = append(names, strings.TrimPrefix(device.Name, "example.com/gpu="))
		}
		if err != nil || !slices.Equal(names, want) {
			t.Errorf("found %q, %v; want %q", names, err, want)
		}
	}
	expect("0", "1")
	t.Setenv("CUDA_VISIBLE_DEVICES", "GPU-aa")
	expect("GPU-aa")
	t.Setenv("SLURM_JOB_GPUS", "1")
	expect("1")
	if _, err := Find(2); err == nil || !strings.Contains(err.Error(), "give 1 that SLURM_JOB_GPUS allows") {
		t.Errorf("two of one: %v", err)
	}
}

func TestABadSpecificationIsNamed(t *testing.T) {
	specify(t, map[string]string{"broken.yaml": "kind: ["})
	if _, err := Find(1); err == nil || !strings.Contains(err.Error(), "broken.yaml") {
		t.Errorf("unreadable: %v", err)
	}
	specify(t, map[string]string{"stale.yaml": twoGPUs})
	found, err := Find(1)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := AccessTo(found); err == nil || !strings.Contains(err.Error(), "stale.yaml again") {
		t.Errorf("a device that is gone: %v", err)
	}
}

func TestModelAndDriver(t *testing.T) {
	root := fstest.MapFS{}
	for name, text := range map[string]string{
		"proc/driver/nvidia/gpus/0000:01:00.0/information": "Model: \t\t NVIDIA A100\nIRQ:   \t\t 40\nDevice Minor: \t 1\n",
		"proc/driver/nvidia/gpus/0000:02:00.0/information": "Model: \t\t NVIDIA H100\nDevice Minor: \t 0\n",
		"sys/module/nvidia/version":                        "550.54.15\n",
		"sys/class/drm/renderD128/device/uevent":           "DRIVER=amdgpu\nPCI_ID=1002:740F\n",
		"proc/sys/kernel/osrelease":                        "6.8.0\n",
	} {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	for node, want := range map[string]string{
		"/dev/nvidia0": "NVIDIA H100, nvidia 550.54.15", "/dev/dri/renderD128": "1002:740F, amdgpu 6.8.0", "/dev/other": ", ",
	} {
		if model, driver := describe(root, []string{node}); model+", "+driver != want {
			t.Errorf("%s: %q, %q; want %q", node, model, driver, want)
		}
	}
}
