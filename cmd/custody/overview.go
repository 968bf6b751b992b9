package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle/record"
)

// section adds lines under one name, and leaves out those past the first few.
func section(rows [][]string, name string, lines ...string) [][]string {
	const most = 8
	if len(lines) > most+1 {
		lines = append(lines[:most:most], fmt.Sprintf("and %d more, which --json lists", len(lines)-most))
	}
	for _, line := range lines {
		if line != "" {
			rows, name = append(rows, []string{name, line}), ""
		}
	}
	return rows
}

// overviewRows says what was run, with what, where and when, and how long it would take again.
func overviewRows(verified *evidence.Verified, o *evidence.Overview) (rows [][]string) {
	rows = section(rows, "about", clip(strings.Join(strings.Fields(o.Description), " "), 300))
	var commands []string
	for _, command := range o.Commands {
		commands = append(commands, command.Role+": "+clipMiddle(shellWords(command.Argv), 140))
	}
	rows = section(rows, "ran", commands...)
	var tools []string
	for _, tool := range o.Tools {
		words := tool.Name + ": " + cmp.Or(tool.Version, "version not on record")
		if tool.Package != "" && tool.Package != tool.Name {
			words += " (" + tool.Package + ")"
		}
		tools = append(tools, words)
	}
	rows = section(rows, "tools", tools...)
	rows = section(rows, "packages", o.Environments...)
	if o.Runtime != "" && o.Runtime != record.Host {
		rows = section(rows, "image", strings.TrimPrefix(o.System+", "+o.Runtime, ", "))
	}
	rows = section(rows, "machine", machineLines(verified, o)...)
	when := o.From.UTC().Format("2006-01-02 15:04 UTC")
	if o.Until.After(o.From) {
		when += ", for " + roughly(o.Until.Sub(o.From))
	}
	rows = section(rows, "when", when)
	if o.Runtime == "" || verified.Trial.Receipt == nil {
		return rows
	}
	again := "about " + roughly(time.Duration(o.WorkNS))
	if o.Units > 1 && !verified.Plan.Serial {
		again += fmt.Sprintf(" with one job; %d units can run side by side, the longest for %s", o.Units, roughly(time.Duration(o.LongestNS)))
	}
	return section(rows, "again", again)
}

func machineLines(verified *evidence.Verified, o *evidence.Overview) (lines []string) {
	for _, machine := range o.Machines {
		software, hardware := evidence.DescribeMachine(machine)
		lines = append(lines, software, hardware)
	}
	if contexts := verified.Summary.Contexts; len(lines) == 0 && len(contexts) > 0 {
		lines = append(lines, contexts[0].Arch+"; its system is not on record")
	}
	return lines
}

// roughly keeps two or three digits of a time.
func roughly(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	case d < time.Hour:
		return d.Round(time.Second).String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}
