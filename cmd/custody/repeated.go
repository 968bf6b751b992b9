package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseRepeats keeps the last of several values from replacing the others in silence.
// A flag that takes a list may be repeated, and so may any flag with the value that it had.
func refuseRepeats(cmd *cobra.Command, args []string) error {
	// Another set parses them, since parsing again would reset the command's own arguments.
	flags := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	flags.AddFlagSet(cmd.Flags())
	flags.SetOutput(io.Discard)
	given := map[string]string{}
	var repeat error
	_ = flags.ParseAll(args, func(flag *pflag.Flag, value string) error { // they have parsed once already
		_, isList := flag.Value.(pflag.SliceValue)
		if first, seen := given[flag.Name]; seen && first != value && !isList && repeat == nil {
			repeat = usageError(cmd, fmt.Errorf("--%s is given twice, with different values, and takes one", flag.Name))
		}
		given[flag.Name] = value
		return nil
	})
	return repeat
}
