// Package apptainer runs a program in a container of Apptainer, or of Singularity as it was called, with nothing
// of the host that was not asked for. It knows nothing of steps. Apptainer may ignore a guard, so probe them from inside.
package apptainer
