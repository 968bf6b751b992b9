package main

import (
	_ "embed"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

//go:embed testdata/calls.py
var callsProgram string

// systemPython is the one that a container sees.
const systemPython = "/usr/bin/python3"

const callsRecipe = `schema = "custody/recipe/v1"
name = "calls"
kind = "command"
labels = ["benchmark"]
limits.timeout = "1h"
[inputs]
program = { path = "calls.py" }
%s
[[role]]
name = "subject"
run = ["python3", "/inputs/program"]
env.PYTHONPATH = "/inputs/packages"
model = true
[[case]]
name = "calls"
args = ["%s"]
`

// standInModel answers at once, with 2 KB that do not compress and that the request decides.
func standInModel(w http.ResponseWriter, r *http.Request) {
	sum := crc32.NewIEEE()
	_, _ = io.Copy(sum, r.Body) // a client that left gets no answer
	noise, text := rand.New(rand.NewPCG(uint64(sum.Sum32()), 0)), make([]byte, 2048)
	for i := range text {
		if text[i] = byte('#' + noise.IntN('~'-'#')); text[i] == '\\' {
			text[i] = '~'
		}
	}
	reply := fmt.Sprintf(`{"model":"stand-in","choices":[{"message":{"role":"assistant","content":"%s"},"finish_reason":"stop"}]}`, text)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	_, _ = io.WriteString(w, reply)
}

// caller runs calls.py with the same arguments, bare and under custody.
type caller struct {
	*bench
	url, inputs string
	args        []string
}

// serving calls measure while a stand-in model is at the address that a bare program reads.
func (b *bench) serving(measure func(url string) ([]row, error)) ([]row, error) {
	server := httptest.NewServer(http.HandlerFunc(standInModel))
	defer server.Close()
	if err := errors.Join(b.write("calls.py", callsProgram), os.Setenv("OPENAI_BASE_URL", server.URL+"/v1"), os.Setenv("OPENAI_API_KEY", "none")); err != nil {
		return nil, err
	}
	return measure(server.URL)
}

// bare returns the digest of the answers, and the median call.
func (c caller) bare(more ...string) (answers string, call time.Duration, _ error) {
	command := append([]string{"PYTHONPATH=" + c.packages, systemPython, "calls.py"}, append(c.args, more...)...)
	output, _, err := c.execute("env", command...)
	if err != nil {
		return "", 0, err
	}
	return parseCalls(output)
}

func parseCalls(output []byte) (answers string, call time.Duration, _ error) {
	var took float64
	if _, err := fmt.Sscan(strings.Trim(string(output), "\"\n"), &answers, &took); err != nil {
		return "", 0, fmt.Errorf("the program printed %.200q", output)
	}
	return answers, time.Duration(took * float64(time.Second)), nil
}

func (c caller) record() (outcome, error) {
	if err := c.write("calls.toml", fmt.Sprintf(callsRecipe, c.inputs, strings.Join(c.args, `", "`))); err != nil {
		return outcome{}, err
	}
	return c.passAll(1, "run", "calls.toml", "--model-url", c.url)
}

// overhead is the row of what recording adds to the median call.
func (c caller) overhead(work string) (row, error) {
	const allowed = 2 * time.Millisecond
	var direct, relayed []time.Duration
	for range min(c.rounds, 3) {
		want, call, err := c.bare()
		if err != nil {
			return row{}, err
		}
		direct = append(direct, call)
		recorded, err := c.record()
		if err != nil {
			return row{}, err
		}
		output, _, err := c.execute(c.custody, "query", recorded.Path, "--format", "csv", "--sql", "select stdout || stderr as t from runs")
		if err != nil {
			return row{}, err
		}
		got, call, err := parseCalls([]byte(strings.TrimLeft(string(output), "t\r\n")))
		if err != nil || got != want {
			return row{}, errors.Join(err, errors.New("the program got other answers under custody"))
		}
		relayed = append(relayed, call)
	}
	ours, theirs := median(relayed), median(direct)
	return row{work, seconds(ours), "Straight to the server", seconds(theirs), "+" + seconds(ours-theirs), "under 2 ms more", verdict(ours-theirs < allowed)}, nil
}

// recording times short calls, and those of long conversations, whose median request has 100 KB.
func (b *bench) recording() ([]row, error) {
	return b.serving(func(url string) ([]row, error) {
		sdk, err := b.sdkCaller(url, 500)
		if err != nil {
			return nil, err
		}
		short, err := sdk.overhead("A recorded call of OpenAI's SDK with a short prompt, at the median")
		if err != nil {
			return nil, err
		}
		long, err := caller{bench: b, url: url, args: []string{"talk", "10", "50", "1"}}.overhead("The same in conversations of 50 turns of 4 KB")
		return []row{short, long}, err
	})
}

func (b *bench) sdkCaller(url string, calls int) (caller, error) {
	if b.packages == "" {
		return caller{}, errors.New("install openai and vcrpy with pip's --target, and name that folder with --packages")
	}
	return caller{bench: b, url: url, inputs: fmt.Sprintf("packages = { path = %q }", b.packages), args: []string{"ask", fmt.Sprint(calls)}}, nil
}

// agent records and replays long conversations.
func (b *bench) agent() ([]row, error) {
	const conversations, turns, turnBytes, memoryLimit, roomLimit = 100, 50, 4096, 200 << 20, 3
	return b.serving(func(url string) ([]row, error) {
		c := caller{bench: b, url: url, args: []string{"talk", fmt.Sprint(conversations), fmt.Sprint(turns), "32"}}
		forgetOwnPeak()
		recorded, err := c.record()
		if err != nil {
			return nil, err
		}
		peak := peakBytes(recorded.process)
		for _, args := range [][]string{{"reproduce"}, {"verify"}, {"export", "--out", "agent.custody", "--allow-secret", "subject/calls/model-calls"}, {"query", "--sql", "select count(model) from calls"}} {
			forgetOwnPeak()
			_, process, err := b.execute(b.custody, append(args, recorded.Path, "--quiet", "--cache", "cache")...)
			if err != nil {
				return nil, err
			}
			peak = max(peak, peakBytes(process))
		}
		room, err := sizeOf(filepath.Join(b.dir, recorded.Path))
		ratio := float64(room) / (conversations * turns * turnBytes)
		return []row{{
			"Room for 100 conversations of 50 turns, each adding 4 KB", fmt.Sprintf("%.1f MB", float64(room)/1e6), "Their distinct text", fmt.Sprintf("%.1f MB", conversations*turns*turnBytes/1e6),
			fmt.Sprintf("%.2f×", ratio), "at most 3×", verdict(ratio <= roomLimit),
		}, {
			work: "Peak memory to run, reproduce, verify, export and query them", ours: fmt.Sprintf("%d MiB", peak>>20),
			target: "under 200 MiB", result: verdict(peak < memoryLimit),
		}}, err
	})
}

func sizeOf(dir string) (size int64, _ error) {
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	return size, err
}

// replay sets `reproduce` beside vcrpy, with OpenAI's SDK as the client of both.
func (b *bench) replay() ([]row, error) {
	return b.serving(func(url string) ([]row, error) {
		c, err := b.sdkCaller(url, 2000)
		if err != nil {
			return nil, err
		}
		recorded, err := c.record()
		if err != nil {
			return nil, err
		}
		want, _, err := c.bare("cassette.yaml", "all")
		if err != nil {
			return nil, err
		}
		times, err := takeTurns(min(b.rounds, 3), func() error {
			_, err := b.passAll(1, "reproduce", recorded.Path)
			return err
		}, func() error {
			got, _, err := c.bare("cassette.yaml", "none")
			if err == nil && got != want {
				err = errors.New("vcrpy replayed other answers")
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		return []row{faster(3, "Reproducing 2,000 calls of OpenAI's SDK", times[0], "vcrpy, from its cassette", times[1])}, nil
	})
}
