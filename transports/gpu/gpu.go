// Package gpu finds a machine's GPUs through the Container Device Interface,
// and says what a container needs in order to use some of them.
//
// It only reads. It runs none of a specification's hooks.
package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tags.cncf.io/container-device-interface/pkg/cdi"
)

// Device is one GPU.
type Device struct {
	// Name is the specification's, such as nvidia.com/gpu=0.
	Name          string
	Model, Driver string
	// Identity is the same under all of a GPU's names.
	Identity string

	device *cdi.Device
}

// Find lists the GPUs that this process may use, and fails if they are fewer than wanted.
func Find(wanted int) ([]Device, error) {
	folders := cdi.DefaultSpecDirs
	if list := os.Getenv("CUSTODY_CDI_DIRS"); list != "" {
		folders = filepath.SplitList(list)
	}
	cache, err := cdi.NewCache(cdi.WithSpecDirs(folders...), cdi.WithAutoRefresh(false))
	if err != nil {
		return nil, fmt.Errorf("read the device specifications: %w", err)
	}
	variable, allowed := allotment()
	var found []Device
	for _, name := range cache.ListDevices() {
		device := cache.GetDevice(name)
		if device.GetSpec().GetClass() != "gpu" || device.Name == "all" || variable != "" && !slices.Contains(allowed, device.Name) {
			continue
		}
		nodes := hostNodes(device)
		identity := cmp.Or(strings.Join(nodes, " "), name)
		if !slices.ContainsFunc(found, func(other Device) bool { return other.Identity == identity }) {
			model, driver := describe(os.DirFS("/"), nodes)
			found = append(found, Device{name, cmp.Or(model, device.GetSpec().Kind), cmp.Or(driver, "unknown"), identity, device})
		}
	}
	if len(found) >= wanted {
		return found, nil
	}
	shortage := fmt.Sprintf("the recipe asks for gpus = %d, and the device specifications in %s give %d", wanted, strings.Join(folders, " and "), len(found))
	if variable != "" {
		shortage += " that " + variable + " allows"
	}
	failures := []error{errors.New(shortage + "; for NVIDIA's, write one with `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`")}
	unreadable := cache.GetErrors()
	for _, path := range slices.Sorted(maps.Keys(unreadable)) {
		failures = append(failures, unreadable[path]...)
	}
	return nil, errors.Join(failures...)
}

// allotment returns the devices to which a scheduler or the operator has held this process, and the variable that says so.
// Slurm's own comes first, because it numbers CUDA_VISIBLE_DEVICES from zero in each job.
func allotment() (variable string, names []string) {
	for _, variable := range []string{"SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES"} {
		if list, set := os.LookupEnv(variable); set {
			return variable, strings.Split(strings.ReplaceAll(list, " ", ""), ",")
		}
	}
	return "", nil
}

func hostNodes(device *cdi.Device) (paths []string) {
	for _, node := range device.ContainerEdits.DeviceNodes {
		paths = append(paths, cmp.Or(node.HostPath, node.Path))
	}
	slices.Sort(paths)
	return paths
}
