package gpu

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"path"
	"strings"

	"tags.cncf.io/container-device-interface/specs-go"
)

// Libraries is the folder in a container that holds the driver's libraries, under the names
// by which programs load them. It takes the place of the hook that would run ldconfig.
const Libraries = "/.custody-gpu"

// Access is what a container needs in order to use some GPUs.
type Access struct {
	// Nodes and Mounts map paths inside to the host's devices, and to its files and folders.
	Nodes, Mounts map[string]string
	// Env holds NAME=value.
	Env    []string
	Groups []uint32
}

// AccessTo gathers what the devices' specifications ask for.
func AccessTo(devices []Device) (*Access, error) {
	access := &Access{Nodes: map[string]string{}, Mounts: map[string]string{}}
	for _, d := range devices {
		for _, edits := range []*specs.ContainerEdits{&d.device.GetSpec().ContainerEdits, &d.device.ContainerEdits} {
			if err := access.add(edits); err != nil {
				return nil, fmt.Errorf("GPU %s: %w; write %s again if the driver has changed", d.Name, err, d.device.GetSpec().GetPath())
			}
		}
	}
	return access, nil
}

func (a *Access) add(edits *specs.ContainerEdits) error {
	a.Env = append(a.Env, edits.Env...)
	a.Groups = append(a.Groups, edits.AdditionalGIDs...)
	for _, node := range edits.DeviceNodes {
		source := cmp.Or(node.HostPath, node.Path)
		if _, err := os.Stat(source); err != nil {
			return err
		}
		if !strings.HasPrefix(path.Clean(node.Path), "/dev/") {
			return fmt.Errorf("its device %s is not in /dev", node.Path)
		}
		a.Nodes[path.Clean(node.Path)] = source
	}
	for _, mount := range edits.Mounts {
		info, err := os.Stat(mount.HostPath)
		if err != nil {
			return err
		}
		if !info.IsDir() && !info.Mode().IsRegular() {
			continue // the socket of a daemon on the host would be a way out
		}
		a.Mounts[path.Join("/", mount.ContainerPath)] = mount.HostPath
		if name := libraryName(mount.HostPath); name != "" {
			a.Mounts[path.Join(Libraries, name)] = mount.HostPath
		}
	}
	return nil
}

// libraryName is the SONAME of a 64-bit shared library, or "". Drivers bring 32-bit ones of the same names.
func libraryName(file string) string {
	library, err := elf.Open(file)
	if err != nil {
		return ""
	}
	defer library.Close()
	names, _ := library.DynString(elf.DT_SONAME)
	if len(names) == 0 || library.Class != elf.ELFCLASS64 {
		return ""
	}
	return path.Base(names[0])
}

// Selection is the environment that holds CUDA and ROCm to the devices, where a program can see all the machine's.
func Selection(devices []Device) []string {
	var names []string
	for _, d := range devices {
		names = append(names, d.device.Name)
	}
	variable := "CUDA_VISIBLE_DEVICES"
	if devices[0].device.GetSpec().GetVendor() == "amd.com" {
		variable = "ROCR_VISIBLE_DEVICES"
	}
	// Specifications number devices in the order of the bus, and CUDA by default puts the fastest first.
	return []string{"CUDA_DEVICE_ORDER=PCI_BUS_ID", variable + "=" + strings.Join(names, ",")}
}
