package observer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/oracle/record"
)

// Why an output has no content.
const (
	problemMissing    = "missing"
	problemUnreadable = "unreadable"
	problemIrregular  = "not a regular file"
	problemTooLarge   = "too large"
	problemUntouched  = "it was there before, and the run did not write it"
)

// collection gathers one step's output files.
type collection struct {
	*observer
	step *record.Step
	// root serves version 1, and folder later ones. Both are found before the subject can put a link in their place.
	root   *os.Root
	folder string
	// before is what the outputs covered when the step began.
	before map[string]*found
	// room is how many more bytes the step's files may have. Links and sparse files are larger than the scratch that they take.
	room int64
}

func (o *observer) beginCollection(step *record.Step, dir string) (c collection, err error) {
	c = collection{observer: o, step: step, room: o.job.Limits.OutputBytes + 2*o.job.Limits.ScratchBytes}
	if len(step.Outputs) == 0 && !step.Keep.Written {
		return c, nil
	}
	if c.root, err = os.OpenRoot(dir); err != nil || o.job.Version == record.V1 {
		return c, err
	}
	if c.folder, err = filepath.EvalSymlinks(dir); err != nil || step.Kind == record.KindCase && step.Dir == "" {
		return c, err // a fresh folder holds nothing
	}
	c.before = o.search(c.folder, step).byPath
	for _, entry := range c.before {
		if time.Since(modified(entry)).Abs() < clockStep {
			time.Sleep(clockStep) // or a write by the step might leave the time as it is
			break
		}
	}
	return c, nil
}

func (c *collection) close() {
	if c.root != nil {
		c.root.Close()
	}
}

func modified(entry *found) time.Time { return time.Unix(entry.stat.Mtim.Unix()) }

// unchanged reports whether a file is as it was before the step.
func (c *collection) unchanged(name string, now *found) bool {
	was := c.before[name]
	return was != nil && was.stat.Ino == now.stat.Ino && was.stat.Mtim == now.stat.Mtim && was.stat.Size == now.stat.Size
}

// built reports whether one of the unit's builds wrote the file. The copy of an input has the input's time.
func (c *collection) built(entry *found) bool {
	return !modified(entry).Before(c.begun) && modified(entry).Before(c.lastBuilt)
}

// finish sends the files and lists them in the observation. An error is the observer's own failure.
func (c *collection) finish(seen *record.Observation) error {
	if c.root == nil {
		return nil
	}
	if c.job.Version == record.V1 {
		for _, path := range c.step.Outputs {
			seen.Files = append(seen.Files, readFileV1(c.root, path, c.job.Limits.OutputBytes))
		}
		return nil
	}
	chosen := c.choose(seen)
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		file, err := c.send(name, chosen[name])
		if err != nil {
			return err
		}
		if file.Problem == problemTooLarge {
			addNote(seen, fmt.Sprintf("%.100q has %d bytes; limits.output raises what is kept", name, file.Size))
		}
		seen.Files = append(seen.Files, file)
	}
	return nil
}

// choose returns the files to record, and a problem for each output that has none.
func (c *collection) choose(seen *record.Observation) map[string]*found {
	after, declared := c.search(c.folder, c.step), record.Select(c.step.Outputs, "")
	chosen, answered, untouched := map[string]*found{}, map[string]bool{}, map[string]bool{}
	var passedOver []string
	for _, name := range slices.Sorted(maps.Keys(after.byPath)) {
		entry, covering := after.byPath[name], declared.Covering(name)
		marks := answered
		switch {
		case entry.problem == "" && c.unchanged(name, entry) && (covering == nil || !c.built(entry)):
			marks = untouched
		case entry.problem != "" && !slices.Contains(covering, name):
			if c.before[name] == nil {
				passedOver = append(passedOver, fmt.Sprintf("%.100q (%s)", name, entry.problem))
			}
			continue
		default:
			chosen[name] = entry
		}
		for _, output := range covering {
			marks[output] = true
		}
	}
	if len(passedOver) > 0 {
		addNote(seen, fmt.Sprintf("%d not kept, such as %s", len(passedOver), strings.Join(passedOver[:min(len(passedOver), 3)], ", ")))
	}
	if len(chosen) > record.MaxOutputFiles && c.step.Keep.Written {
		addNote(seen, fmt.Sprintf("it wrote more than the limit of %d files, so only its declared outputs are kept", record.MaxOutputFiles))
		maps.DeleteFunc(chosen, func(name string, _ *found) bool { return !declared.Has(name) })
	}
	if len(chosen) > record.MaxOutputFiles || after.exhausted() {
		addNote(seen, fmt.Sprintf("it wrote more than the limit of %d output files, so none is kept; have it pack them into one", record.MaxOutputFiles))
		seen.End = record.EndOutputLimit
		clear(chosen)
		clear(answered)
	}
	for _, output := range c.step.Outputs {
		switch {
		case answered[output]:
		case untouched[output]:
			chosen[output] = &found{problem: problemUntouched}
		default:
			chosen[output] = &found{problem: problemMissing}
		}
	}
	return chosen
}

func addNote(seen *record.Observation, note string) {
	const longest = 2000
	if seen.Note == "" {
		seen.Note = note
	} else if len(seen.Note) < longest {
		seen.Note += "; " + note
	}
}

// send passes a file's content to the host, which completes its record.
func (c *collection) send(name string, entry *found) (record.OutputFile, error) {
	const frameBytes = 256 << 10
	file := record.OutputFile{Path: name, Problem: entry.problem}
	if file.Problem != "" {
		return file, nil
	}
	if entry.stat.Size > min(c.job.Limits.OutputBytes, c.room) {
		file.Problem, file.Size = problemTooLarge, entry.stat.Size
		return file, nil
	}
	c.room -= entry.stat.Size
	content, err := os.OpenFile(entry.resolved, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		file.Problem = problemUnreadable
		return file, nil
	}
	defer content.Close()
	part, f := make([]byte, min(entry.stat.Size, frameBytes)), &c.forwarder
	for left := entry.stat.Size; left > 0; left -= int64(len(part)) {
		part = part[:min(left, frameBytes)]
		if _, err := io.ReadFull(content, part); err != nil {
			return file, fmt.Errorf("read its output %q: %w", name, err)
		}
		c.postpone(Grace(len(part)))
		f.frames = appendContent(f.frames[:0], record.FilePrefix+name, part)
		if _, err := c.link.Write(f.frames); err != nil {
			return file, err
		}
	}
	return file, c.stop.err()
}

// readFileV1 reads a declared output, and follows no link.
func readFileV1(folder *os.Root, path string, limit int64) record.OutputFile {
	problem := func(text string) record.OutputFile { return record.OutputFile{Path: path, Problem: text} }
	switch info, err := folder.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return problem(problemMissing)
	case err != nil:
		return problem(problemUnreadable)
	case !info.Mode().IsRegular():
		return problem(problemIrregular)
	case info.Size() > limit:
		return problem(problemTooLarge)
	}
	file, err := folder.Open(path)
	if err != nil {
		return problem(problemUnreadable)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return problem(problemUnreadable)
	}
	return record.OutputFile{Path: path, Data: record.Bytes(data)}
}
